server:
  name: n8n-admin

upstreams:
  n8n:
    url: ${N8N_URL:-http://localhost:5678}
    api_key: ${N8N_API_KEY}
  n8n_mcp:
    type: mcp
    url: ${N8N_URL:-http://localhost:5678}/mcp-server/http
    headers:
      Authorization: Bearer ${N8N_MCP_TOKEN}

# A client sees only the tools whose scopes it has.
clients:
  viewer:
    key: ${VIEWER_KEY}
    tools: ["*"]
    scopes: [n8n:read]
  runner:
    key: ${RUNNER_KEY}
    tools: ["*"]
    scopes: [n8n:read, n8n:execute]
  admin:
    key: ${ADMIN_KEY}
    tools: ["*"]
    scopes: [n8n:read, n8n:execute, n8n:admin]

# n8n's API answers with whole workflows, and people paste secrets into nodes. So each `jq` names the fields that may
# leave, and a field that a later n8n adds stays behind.
tools:
  ping_n8n:
    title: Ping n8n
    description: Checks that n8n is up and takes the API key. Use it when other tools fail.
    api: GET /workflows
    read_only: true
    scopes: [n8n:read]
    fixed: { limit: 1, excludePinnedData: true }
    jq: '{ok: (.data | type == "array")}'

  list_workflows:
    title: List workflows
    description: One page of workflows, with their ids. While nextCursor is not null, call again with it as cursor.
    api: GET /workflows
    read_only: true
    scopes: [n8n:read]
    input:
      name: { type: string, optional: true, description: Only workflows with this in their name }
      active: { type: boolean, optional: true, description: "Only published workflows, or only the others" }
      tags: { type: string, optional: true, description: "Only workflows with these tags, separated by commas" }
      limit: &limit { type: integer, minimum: 1, maximum: 100, default: 25, description: The size of a page }
      cursor: &cursor
        type: string
        optional: true
        description: The nextCursor of the page before. Give the same filters again
    fixed: { excludePinnedData: true }
    jq: >-
      {workflows: [.data[] | {id, name, active, isArchived, tags: [.tags[]?.name], updatedAt}], nextCursor}

  list_executions:
    title: List executions
    description: >-
      One page of executions, newest first, without their data. Running ones are listed only with status "running".
      While nextCursor is not null, call again with it as cursor.
    api: GET /executions
    read_only: true
    scopes: [n8n:read]
    input:
      workflowId: { type: string, optional: true, description: Only executions of this workflow }
      status: { type: string, optional: true, enum: [success, error, crashed, canceled, running, waiting, new] }
      limit: *limit
      cursor: *cursor
    jq: >-
      {executions: [.data[] | {id, workflowId, status, mode, startedAt, stoppedAt, waitTill}], nextCursor}

  get_workflow_status:
    title: Get the status of a run
    description: Whether one execution of a workflow is running, waiting, done or failed. Use it after execute_workflow.
    api: GET /executions/{executionId}
    read_only: true
    scopes: [n8n:read]
    input:
      executionId: &execution_id { type: string, pattern: "^[0-9]+$", description: "The execution's id, such as 1042" }
    jq: "{id, workflowId, status, mode, startedAt, stoppedAt, waitTill}"

  execute_workflow:
    title: Run a workflow
    description: >-
      Starts a published workflow that is set to "Available in MCP", and returns the execution's id without waiting.
      Follow it with get_workflow_status.
    upstream: n8n_mcp
    mcp: execute_workflow
    scopes: [n8n:execute]
    input:
      workflowId: The workflow's id, from list_workflows
      triggerNodeName: { type: string, optional: true, description: "The trigger's name, such as Webhook. Needed with inputs" }
      inputs:
        type: object
        optional: true
        description: >-
          For a Webhook node {"webhookData": {"method": "POST", "body": {…}}}, for a form {"formData": {…}}, for a chat
          {"chatInput": "…"}. None for a schedule
    fixed: { executionMode: production }
    jq: "{executionId, status}"

  cancel_workflow:
    title: Cancel a run
    description: Stops one execution that is running or waiting. What it has done so far stays done.
    api: POST /executions/{executionId}/stop
    annotations: { idempotentHint: true, openWorldHint: false }
    scopes: [n8n:execute]
    input:
      executionId: *execution_id
    jq: "{status, startedAt, stoppedAt}"

  list_credentials:
    title: List credentials
    description: One page of credentials, by name and type only. While nextCursor is not null, call again with it as cursor.
    api: GET /credentials
    read_only: true
    scopes: [n8n:admin]
    input:
      limit: *limit
      cursor: *cursor
    jq: "{credentials: [.data[] | {id, name, type, updatedAt}], nextCursor}"

  test_credential:
    title: Test a credential
    description: Has n8n try one credential against its service. Status "Error" also means that its type has no test.
    api: POST /credentials/{credentialId}/test
    # It signs in to another service, and may refresh a token, so it is no read.
    annotations: { destructiveHint: false, idempotentHint: true }
    scopes: [n8n:admin]
    input:
      credentialId: { type: string, pattern: "^[A-Za-z0-9]+$", description: "The credential's id, from list_credentials" }
    # The message comes from the service's driver, which may quote a host, a user or a key.
    jq: "{status}"

  search_nodes:
    title: Search node types
    description: Finds n8n's node types by service or purpose. Returns the ids that get_node_details takes.
    upstream: n8n_mcp
    mcp: search_nodes
    read_only: true
    scopes: [n8n:read]
    input:
      queries: { type: array, items: { type: string }, minItems: 1, description: "Words such as gmail or schedule trigger" }
    jq: "{results}"

  get_node_details:
    title: Get a node type's parameters
    description: The parameters of node types, as TypeScript definitions. It says nothing of any workflow's nodes.
    upstream: n8n_mcp
    mcp: get_node_types
    read_only: true
    scopes: [n8n:read]
    input:
      nodeIds:
        type: array
        minItems: 1
        items:
          type: object
          required: [nodeId]
          properties:
            nodeId: { type: string, description: Such as n8n-nodes-base.gmail }
            version: { type: string }
            resource: { type: string, description: As search_nodes gives it }
            operation: { type: string, description: As search_nodes gives it }
            mode: { type: string, description: As search_nodes gives it }
    jq: "{definitions}"
