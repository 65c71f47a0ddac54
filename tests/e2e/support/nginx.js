import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, launch, scratchFolder } from "./system.js";

/** An nginx that takes the servers in turn. But for where it keeps files, all its settings are the defaults. */
export async function startNginx(urls) {
  const [folder, port] = [scratchFolder("nginx"), await freePort()];
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const config = `
    daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; ${paths.join(" ")}
      upstream localhost { ${urls.map((url) => `server ${new URL(url).host};`).join(" ")} }
      server { listen 127.0.0.1:${port}; location / { proxy_pass http://localhost; } }
    }`;
  writeFileSync(join(folder, "nginx.conf"), config);

  const url = `http://127.0.0.1:${port}`;
  const server = launch("nginx", "nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  await server.waitFor("nginx to listen", () => fetch(`${url}/healthz`).catch(() => false));
  return { url, stop: () => server.stop() };
}
