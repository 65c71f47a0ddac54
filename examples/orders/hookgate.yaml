server:
  name: orders

upstreams:
  n8n:
    url: ${N8N_URL:-http://localhost:5678}
    signing_secret: ${N8N_SIGNING_SECRET}

clients:
  support_agent:
    key: ${CLIENT_KEY}
    tools: ["*"]

operators:
  supervisor:
    key: ${OPERATOR_KEY}
    # For slack/approval.json, add the supervisor's Slack member id:
    # identities: [U0000000000]

approvals:
  big_refunds:
    tools: [refund_order]
    unless: { amount: { maximum: 100 } }
    approvers: [supervisor]
    # No longer than the quote lasts: `requires` is checked again when the approved call is sent.
    expires: 1h
    notify: orders/approval

tools:
  get_refund_quote:
    title: Quote a refund
    description: How much of an order can be refunded. Call it before refund_order.
    webhook: orders/refund-quote
    read_only: true
    input:
      order_id: &order_id { type: string, pattern: "^ORD-[0-9]+$", description: "The order number, such as ORD-1001" }

  refund_order:
    title: Refund an order
    description: Pays money back to the customer, once per order. More than 100 euros needs a supervisor's approval.
    webhook: orders/refund
    input:
      order_id: *order_id
      amount: { type: number, minimum: 0.01, description: "In euros, no more than the quote allows" }
      reason: { type: string, maxLength: 500, optional: true, description: Why the customer gets a refund }
    # One refund per order and day, whoever asks and however often.
    dedupe: { by: [order_id], window: 24h }
    # Never at the same time as another change to this order.
    lock: { order: order_id }
    requires: { tool: get_refund_quote, same: [order_id], within: 1h }

  # With no `dedupe`, the same call from the same client within ten minutes runs once.
  add_order_note:
    title: Add a note to an order
    description: Adds an internal note to an order. The customer does not see it.
    webhook: orders/note
    annotations: { destructiveHint: false }
    input:
      order_id: *order_id
      text: The note
    lock: { order: order_id }

  build_sales_report:
    title: Build a sales report
    description: Orders and revenue by region for one month. It can take minutes.
    webhook: orders/report
    read_only: true
    # The webhook only takes the job. The workflow posts the report to the call's callback URL.
    result: callback
    timeout: 15m
    input:
      month: { type: string, pattern: "^[0-9]{4}-(0[1-9]|1[0-2])$", description: "Such as 2026-11" }
      seconds: { type: integer, minimum: 0, maximum: 600, default: 70, description: How long this example pretends to work }
