//! Finished calls are swept; those that still answer for a key, or are not finished, never are.

use crate::support::*;

on_both_stores!(only_what_is_finished_and_past_its_window_goes);

const CATALOG: &str = "
server: { reply_within: 1s }
tools:
  brief: { description: A short window, webhook: brief, dedupe: { window: 1ms } }
  keyed: { description: A long window, webhook: keyed }
  lost: { description: Ends unknown, webhook: lost, dedupe: { window: 1ms } }
  job: { description: Still running, webhook: job, result: callback }
";

async fn only_what_is_finished_and_past_its_window_goes(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    app.n8n.answers("lost", Answer::Reset);
    for (index, tool) in ["keyed", "lost", "job", "brief"].into_iter().enumerate() {
        tokio::spawn(app.client().try_call(tool, json!({})));
        app.n8n.request(tool, 1).await;
        assert_eq!(app.db.records().await.len(), index + 1);
    }
    app.restart().await;
    assert_eq!(app.db.records().await.len(), 4);

    app.setup = app.setup.clone().env("HOOKGATE_RETENTION", "1ms");
    app.restart().await;

    let kept = eventually("the sweep", async || Some(app.db.records().await).filter(|records| records.len() < 4)).await;
    assert_eq!(kept.iter().map(|record| &record.tool).collect::<Vec<_>>(), ["keyed", "lost", "job"]);
    assert_eq!(app.call("keyed", json!({})).await.id(), kept[0].id);
}
