# `hookgate validate` checks this file, and `hookgate serve` reloads it whenever it is saved.
# Variables come from the environment, or from the .env beside this file.

upstreams:
  n8n:
    url: ${N8N_URL:-http://localhost:5678}
    # Have each Webhook node check this with JWT Auth (HS256), so that nobody can call it around Hookgate.
    signing_secret: ${N8N_SIGNING_SECRET}
    # For `hookgate import` and `hookgate doctor`:
    # api_key: ${N8N_API_KEY}

clients:
  assistant:
    key: ${CLIENT_KEY}
    tools: ["*"]

operators:
  # Signs in to /console and approves calls. Only the hash is here, so a client that reads these files cannot approve.
  admin:
    key_sha256: OPERATOR_KEY_SHA256

tools:
  # A tool is a write, and runs at most once for the same arguments, unless it is marked `read_only`.
  get_stock:
    description: Stock level for one article. Use when asked what is in stock.
    # The path of a Webhook node that takes POST and responds "When Last Node Finishes".
    webhook: erp/stock
    read_only: true
    input:
      sku: The article number, such as A-100
