# The catalog that wrote the stores in this folder.
server:
  reply_within: 1s

approvals:
  gate: { tools: [gated] }
  haste: { tools: [hasty], expires: 1ms }

tools:
  quote: { description: A recorded read, webhook: quote, read_only: true, input: { case: The case } }
  named:
    description: Has a named key, and needs a quote
    webhook: write
    input: { case: The case }
    dedupe: { by: [case] }
    requires: { tool: quote, same: [case], within: 1h }
  write:
    description: Has a lock
    webhook: write
    input: { case: The case, shelf: { type: integer, default: 0 } }
    lock: { shelf: shelf }
  launch: { description: Gives no result, webhook: launch, result: none }
  job: { description: Ends by callback, webhook: job, result: callback }
  gated: { description: Needs approval, webhook: gated, input: { case: The case } }
  hasty: { description: Is not approved in time, webhook: hasty }
