//! The calls that the demo makes. It fails unless each goes as its caption says.

use std::io::Write;

use anyhow::{Result, ensure};
use rmcp::{
    RoleClient, ServiceExt,
    service::RunningService,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Value, json};

use super::{
    n8n::http,
    served::{Served, Workflows},
};

/// Gives back the daemons, which still serve.
pub async fn run(workflows: &Workflows, out: &mut dyn Write) -> Result<[Served; 2]> {
    let (erp, orders) = (Served::start("erp", workflows).await?, Served::start("orders", workflows).await?);

    reads(&mut Agent::connect(&erp, "/mcp/erp", out).await?).await?;
    let mut agent = Agent::connect(&orders, "/mcp", out).await?;
    duplicate_write(&mut agent).await?;
    approval(&mut agent, &orders).await?;
    long_call(&mut agent).await?;

    let server = |served: &Served, path| {
        let headers = json!({ "Authorization": format!("Bearer {}", served.client_key) });
        json!({ "type": "http", "url": format!("{}{path}", served.url), "headers": headers })
    };
    let settings = json!({ "mcpServers": { "erp": server(&erp, "/mcp/erp"), "orders": server(&orders, "/mcp") } });
    writeln!(out, "\n== Settings to paste into an MCP client\n{settings:#}")?;
    writeln!(out, "\n== The console\n{}/console, with the operator key {}", orders.url, orders.operator_key)?;
    Ok([erp, orders])
}

async fn reads(agent: &mut Agent<'_>) -> Result<()> {
    agent.caption("Reads, on a read-only endpoint")?;
    let tools = agent.client.list_all_tools().await?;
    writeln!(agent.out, "Tools: {}", tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(", "))?;
    agent.call("search_articles", json!({ "query": "bolt" }), "ok").await?;
    agent.call("get_stock", json!({ "sku": "A-100" }), "ok").await?;
    agent.call("get_stock", json!({ "skus": "A-100" }), "invalid_arguments").await.map(drop)
}

async fn duplicate_write(agent: &mut Agent<'_>) -> Result<()> {
    agent.caption("A refund needs a quote first, and runs once however often it is sent")?;
    let refund = json!({ "order_id": "ORD-1001", "amount": 40 });
    agent.call("refund_order", refund.clone(), "out_of_order").await?;
    agent.call("get_refund_quote", json!({ "order_id": "ORD-1001" }), "ok").await?;
    let first = agent.call("refund_order", refund.clone(), "ok").await?;
    ensure!(agent.call("refund_order", refund, "ok").await? == first, "the refund ran twice");
    Ok(())
}

async fn approval(agent: &mut Agent<'_>, orders: &Served) -> Result<()> {
    agent.caption("A refund of more than 100 euros waits for a person")?;
    agent.call("get_refund_quote", json!({ "order_id": "ORD-1002" }), "ok").await?;
    let id = agent.call("refund_order", json!({ "order_id": "ORD-1002", "amount": 180 }), "awaiting_approval").await?;
    let approve = http().post(format!("{}/api/calls/{id}/approve", orders.url));
    approve.bearer_auth(&orders.operator_key).send().await?.error_for_status()?;
    writeln!(agent.out, "The demo approves it with the operator's key.")?;
    agent.call("get_call_result", json!({ "id": id }), "ok").await.map(drop)
}

async fn long_call(agent: &mut Agent<'_>) -> Result<()> {
    agent.caption("A report takes longer than a reply may (here 3 s), and comes back by callback")?;
    let id = agent.call("build_sales_report", json!({ "month": "2026-11", "seconds": 5 }), "running").await?;
    agent.call("get_call_result", json!({ "id": id }), "ok").await.map(drop)
}

/// rmcp's client, printing each call and its reply.
struct Agent<'a> {
    client: RunningService<RoleClient, ()>,
    out: &'a mut dyn Write,
}

impl<'a> Agent<'a> {
    async fn connect(served: &Served, path: &str, out: &'a mut dyn Write) -> Result<Self> {
        let config = StreamableHttpClientTransportConfig::with_uri(format!("{}{path}", served.url));
        let transport = StreamableHttpClientTransport::with_client(http(), config.auth_header(&served.client_key));
        Ok(Self { client: ().serve(transport).await?, out })
    }

    fn caption(&mut self, text: &str) -> Result<()> {
        Ok(writeln!(self.out, "\n== {text}")?)
    }

    /// `expected` is `ok`, a code or a state. Gives the call's id, if it has one.
    async fn call(&mut self, tool: &str, arguments: Value, expected: &str) -> Result<String> {
        writeln!(self.out, "> {tool} {arguments}")?;
        let params = serde_json::from_value(json!({ "name": tool, "arguments": arguments }))?;
        let result = self.client.call_tool(params).await?;
        for block in result.content.iter().filter_map(|block| block.as_text()) {
            writeln!(self.out, "  {}", block.text)?;
        }

        let about = serde_json::to_value(&result.meta)?["hookgate/call"].take();
        let id = about["id"].as_str().unwrap_or_default().to_owned();
        let seen = about["code"].as_str().or(about["state"].as_str()).filter(|_| result.is_error == Some(true));
        match seen.unwrap_or("ok") {
            seen if seen == expected => Ok(id),
            "queued" | "running" => Box::pin(self.call("get_call_result", json!({ "id": id }), expected)).await,
            seen => anyhow::bail!("{tool} came to {seen}, where the demo expects {expected}"),
        }
    }
}
