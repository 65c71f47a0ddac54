server:
  name: erp

upstreams:
  n8n:
    url: ${N8N_URL:-http://localhost:5678}
    # Each Webhook node checks this with JWT Auth, so nobody can call a workflow around Hookgate.
    signing_secret: ${N8N_SIGNING_SECRET}

clients:
  assistant:
    key: ${CLIENT_KEY}
    endpoints: [erp]

endpoints:
  # Served at /mcp/erp. A write tool added to this file later stays out of it.
  erp:
    tools: ["*"]
    read_only: true
    instructions: Article numbers look like A-100, order numbers like ORD-1001. Prices are in euros.

tools:
  search_articles:
    title: Search articles
    description: Finds articles by a word in their name or category. Use it to learn an article's number.
    webhook: erp/articles/search
    read_only: true
    input:
      query: A word to look for, such as bolt
      limit: { type: integer, minimum: 1, maximum: 50, default: 10, description: How many articles to return at most }
    # Search results stay short, and the purchase price stays in the company.
    jq: map({sku, name, price})

  get_article:
    title: Get an article
    description: Name, category, unit and price of one article.
    # For GET, the arguments become the query string.
    webhook: GET erp/article
    read_only: true
    input:
      sku: The article number, such as A-100
    jq: del(.purchase_price)

  get_stock:
    title: Get stock levels
    description: How many units of one article can be sold now, in total and by warehouse.
    webhook: erp/stock
    read_only: true
    input:
      sku: The article number, such as A-100
    # The workflow returns a row for each warehouse.
    jq: >-
      map({warehouse, available: (.on_hand - .reserved)})
      | {available: (map(.available) | add), warehouses: .}
    output_schema:
      type: object
      required: [available, warehouses]
      properties:
        available: { type: integer }
        warehouses:
          type: array
          items:
            type: object
            required: [warehouse, available]
            properties:
              warehouse: { type: string }
              available: { type: integer }

  get_order_status:
    title: Get an order's status
    description: Whether an order is open, shipped or delivered, with its lines and tracking number.
    webhook: erp/order-status
    read_only: true
    input:
      order_id: { type: string, pattern: "^ORD-[0-9]+$", description: "The order number, such as ORD-1001" }
