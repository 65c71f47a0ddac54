upstreams:
  n8n:
    url: ${N8N_URL:-http://localhost:5678}
    signing_secret: ${N8N_SIGNING_SECRET}

clients:
  assistant:
    key: ${CLIENT_KEY}
    tools: ["*"]

endpoints:
  erp:
    tools: [read_only_*]
    read_only: true

tools:
  # A Hookgate Trigger starts a workflow: shelves.workflow.json
  list_shelves:
    description: The shelves of one aisle. Use when asked where goods can be stored.
    webhook: warehouse/shelves
    read_only: true
    input:
      aisle: The aisle's letter, such as B
      limit: { type: integer, minimum: 1, maximum: 500, default: 3 }

  # The workflow pauses, so Hookgate Result answers: stocktake.workflow.json
  run_stocktake:
    description: Has one aisle counted. Takes about two minutes.
    webhook: warehouse/stocktake
    result: callback
    timeout: 10m
    input:
      aisle: The aisle's letter, such as B

  # Two Postgres Tool nodes on one trigger: erp-tools.workflow.json
  read_only_artikel:
    description: Finds articles by a part of their name.
    webhook: warehouse/erp
    attached_tool: read_only_artikel
    read_only: true
    input:
      name: A part of the article's name, such as bolt

  read_only_lagerbestand:
    description: The stock of one article in each warehouse.
    webhook: warehouse/erp
    attached_tool: read_only_lagerbestand
    read_only: true
    input:
      sku: The article number, such as A-100
