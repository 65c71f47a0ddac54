server:
  public_url: http://localhost:8787
  # For MCP clients in other containers, such as n8n's own.
  allowed_hosts: [hookgate]
  store: /var/lib/hookgate/calls.db

upstreams:
  n8n:
    url: http://n8n:5678
    signing_secret: ${N8N_SIGNING_SECRET}
    # In n8n's container, localhost is n8n itself.
    callback_url: http://hookgate:8787

clients:
  assistant:
    key: ${CLIENT_KEY}
    tools: ["*"]

operators:
  admin:
    key_sha256: ${OPERATOR_KEY_SHA256}

tools:
  # The workflow is examples/erp/workflows/get-stock.json.
  get_stock:
    description: Stock level for one article. Use when asked what is in stock.
    webhook: erp/stock
    read_only: true
    input:
      sku: The article number, such as A-100
