//! Whatever the arguments or the caller's name hold, they stay data in the request that n8n gets.

use std::sync::LazyLock;

use hookgate::domain::{Caller, Code, Identity, Outcome, Piece, Route, Target, UpstreamKind, digest::sha256};
use http::Method;
use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use tokio::runtime::Runtime;

use crate::support::{
    sending::{Sender, seeded},
    *,
};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Rich in what has a meaning in a URL or a header.
const TEXT: &str = r"([./\\?#&=%+;:@\[\] \r\n\x00]|%2[eEfF]|\.\.|[a-z]|\PC){0,8}";

fn orders(method: Method) -> Target {
    let path = vec![Piece::Literal("orders/".into()), Piece::Argument("id".into()), Piece::Literal("/lines".into())];
    Target::Webhook { route: Route { method, path }, attached_tool: None }
}

/// The request that arrived, or else the code of the refusal.
fn send(target: &Target, caller: &str, arguments: &Value) -> Result<Request, Code> {
    RUNTIME.block_on(async {
        let n8n = N8n::start().await;
        let outcome = Sender::to(UpstreamKind::N8n, n8n.url.clone()).write(target, caller, arguments).await;
        match (outcome, &n8n.all_requests()[..]) {
            (Outcome::NotSent(fault), []) => Err(fault.code),
            (Outcome::Succeeded(_), [request]) => Ok(request.clone()),
            other => panic!("{:?} after {} requests", other.0, other.1.len()),
        }
    })
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn an_argument_stays_in_its_segment_of_the_path(id in TEXT) {
        let sent = send(&orders(Method::POST), "agent", &json!({ "id": id }));

        if id.contains(['/', '\\']) || ["", ".", ".."].contains(&id.trim()) {
            prop_assert_eq!(sent.err(), Some(Code::InvalidArguments));
        } else {
            let uri = sent.unwrap().uri;
            let path = percent_decode_str(uri.path()).decode_utf8().unwrap();
            prop_assert_eq!(path, format!("/webhook/orders/{id}/lines"));
            prop_assert_eq!(uri.query(), None);
        }
    }

    #[test]
    fn a_query_reads_back_as_the_arguments(query in prop::collection::btree_map(TEXT, TEXT, 0..4)) {
        let mut arguments = json!(query);
        arguments["id"] = "7".into();

        let sent = send(&orders(Method::GET), "agent", &arguments);

        if query.keys().any(|name| name.is_empty() || name.contains(['[', ']'])) {
            prop_assert_eq!(sent.err(), Some(Code::InvalidArguments));
        } else {
            let request = sent.unwrap();
            arguments.as_object_mut().unwrap().remove("id");
            prop_assert_eq!(request.uri.path(), "/webhook/orders/7/lines");
            prop_assert_eq!(request.arguments(), arguments);
        }
    }

    #[test]
    fn a_subject_stays_in_its_header_and_the_token_covers_the_request(subject in TEXT, note in TEXT) {
        let (client, issuer) = ("staff".into(), "https://id.example.com".into());
        let identity = Identity::Token { client, issuer, subject, scopes: Vec::new(), claims: <_>::default() };
        let caller = Caller { identity, endpoint: None }.id();

        let request = send(&orders(Method::POST), &caller, &json!({ "id": "a b", "note": note })).unwrap();

        let mut names: Vec<_> = request.headers.iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        let expected = "authorization content-length content-type host idempotency-key traceparent user-agent \
                        x-hookgate-callback x-hookgate-caller x-hookgate-tool x-key";
        prop_assert_eq!(names.join(" "), expected);
        prop_assert_eq!(request.header("x-hookgate-caller"), &caller);
        let claims = request.claims(SIGNING_SECRET).unwrap();
        prop_assert_eq!(&claims["caller"], &caller);
        prop_assert_eq!(&claims["path"], &request.path);
        prop_assert_eq!(&claims["body_sha256"], &hex::encode(sha256(&request.body)));
    }
}

#[test]
fn what_n8n_would_read_differently_from_a_query_is_refused() {
    let is_sent = |mut arguments: Value| {
        arguments["id"] = "7".into();
        send(&orders(Method::GET), "agent", &arguments)
            .inspect_err(|code| assert_eq!(*code, Code::InvalidArguments))
            .is_ok()
    };
    let list = |length| json!({ "a": vec![1; length] });
    let nested = |depth| (0..=depth).fold(json!(1), |inner, _| json!({ "a": inner }));
    // The last value may be a bound one, such as a tenant.
    let values = |count| (0..count).map(|number| (format!("{number:x}"), "")).collect::<Value>();

    assert_eq!([list(20), nested(5), values(1000)].map(is_sent), [true; 3]);
    assert_eq!([list(21), nested(6), values(1001)].map(is_sent), [false; 3]);
    assert_eq!(
        [json!({ "a": { "0": 1 } }), json!({ "a": [1, null] }), json!({ "a": [{}, 1] })].map(is_sent),
        [false; 3]
    );
}
