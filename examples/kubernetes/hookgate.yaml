server:
  public_url: https://mcp.example.com
  # For MCP clients inside the cluster.
  allowed_hosts: [hookgate]
  # Secrets are files, not variables, so that a changed one is picked up without a restart. The store's is not.
  store: ${file:/etc/hookgate-secrets/store}

upstreams:
  n8n:
    url: http://n8n:5678
    signing_secret: ${file:/etc/hookgate-secrets/signing-secret}
    # The Service: any replica can take any call's callback.
    callback_url: http://hookgate:8787

clients:
  assistant:
    key: ${file:/etc/hookgate-secrets/client-key}
    tools: ["*"]

operators:
  admin:
    key_sha256: ${file:/etc/hookgate-secrets/operator-key-sha256}

tools:
  # The workflow is examples/erp/workflows/get-stock.json.
  get_stock:
    description: Stock level for one article. Use when asked what is in stock.
    webhook: erp/stock
    read_only: true
    input:
      sku: The article number, such as A-100
