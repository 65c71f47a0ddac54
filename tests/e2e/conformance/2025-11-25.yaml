# What a server of tools lacks. An entry that starts to pass fails the run too.
server:
  # No resources.
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe

  # No prompts.
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image

  # Completion is for the arguments of prompts and resources.
  - completion-complete

  # The log is for operators, and is not sent to clients.
  - logging-set-level
  - tools-call-with-logging

  # A workflow asks nothing of the client's model or user.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums

  # Only a warning: there is no session id, which is optional, so that any replica can take any request.
  - server-sse-multiple-streams:server-sse-multiple-streams-session
