name: hookgate

services:
  hookgate:
    build: ../..
    restart: unless-stopped
    ports: ["127.0.0.1:8787:8787"]
    environment:
      N8N_SIGNING_SECRET: ${N8N_SIGNING_SECRET:?Copy .env.example to .env and fill it in}
      CLIENT_KEY: ${CLIENT_KEY:?Copy .env.example to .env and fill it in}
      OPERATOR_KEY_SHA256: ${OPERATOR_KEY_SHA256:?Copy .env.example to .env and fill it in}
    volumes:
      # The folder, not the file: a mounted file keeps its old content when an editor or Git replaces it.
      - ./catalog:/etc/hookgate:ro
      - calls:/var/lib/hookgate
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # More than the 25 s that running calls get to finish.
    stop_grace_period: 30s
    # So that Hookgate stops first, and n8n can still answer those calls.
    depends_on: [n8n]

  n8n:
    image: n8nio/n8n:2.41.1
    restart: unless-stopped
    ports: ["127.0.0.1:5678:5678"]
    volumes: ["n8n:/home/node/.n8n"]

volumes:
  calls:
  n8n:
