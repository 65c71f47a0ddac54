# The tools that the conformance suite calls by name. conformance.test.js plays their workflows.
upstreams:
  n8n: { url: "${N8N_URL}" }

endpoints:
  open: { tools: ["*"], anonymous: true }

tools:
  test_simple_text: { description: Gives text., webhook: text, read_only: true }
  test_image_content: { description: Gives an image., webhook: image, read_only: true }
  test_audio_content: { description: Gives a sound., webhook: audio, read_only: true }
  test_embedded_resource: { description: Gives a file., webhook: file, read_only: true }
  test_multiple_content_types: { description: Gives one of each., webhook: mixed, read_only: true }
  test_error_handling: { description: Fails., webhook: error, read_only: true }
  test_tool_with_progress: { description: Reports as it goes., webhook: progress, read_only: true, result: callback }
  test_trigger_tool_change: { description: Edits this catalog., webhook: edit, read_only: true }

  # The suite only checks that these send no request and no log message of their own.
  test_streaming_elicitation: { description: Gives text., webhook: text, read_only: true }
  test_logging_tool: { description: Gives text., webhook: text, read_only: true }

  test_custom_headers:
    description: Has an argument that is repeated in a header.
    webhook: text
    read_only: true
    input_schema:
      type: object
      properties:
        region: { type: string, x-mcp-header: Region }

  json_schema_2020_12_tool:
    description: Has a schema with keywords that a server might drop.
    webhook: text
    read_only: true
    input_schema:
      $schema: https://json-schema.org/draft/2020-12/schema
      type: object
      $defs:
        address: { $anchor: addressDef, type: object, properties: { city: { type: string } } }
      properties:
        address: { $ref: "#/$defs/address" }
        contactMethod: { type: string, enum: [phone, email] }
        phone: { type: string }
        email: { type: string }
      allOf: [{ anyOf: [{ required: [phone] }, { required: [email] }] }]
      if: { properties: { contactMethod: { const: phone } }, required: [contactMethod] }
      then: { required: [phone] }
      else: { required: [email] }
      additionalProperties: false
