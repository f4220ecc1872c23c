//! Files as attachments and in HTTP bodies, and the secrets that a worker adds to those bodies.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::site::{SECRET, Site, payloads};
use crate::web::{PICTURE, noise};

#[test]
fn attachments_reach_the_model_and_stay_in_the_conversation() {
    let site = Site::with_flows(
        "
        flow: T
        nodes:
          main: {type: start, label: Main, next: look}
          look: {type: agent, provider: openai, model: viewer, next: done}
          done: {type: end, return: '{ [file.name for file in sys.files] }'}
          request: {type: start, label: Request, next: more}
          more: {type: ask, prompt: Another, next: look}",
    );
    let (_worker, id) = (site.worker(), site.id("chat"));
    let (first, second) = (PICTURE.to_vec(), [PICTURE, b"second"].concat());
    fs::write(site.path("first.png"), &first).unwrap();
    fs::write(site.path("second.png"), &second).unwrap();
    let say = |entry: &str, flags: &str| site.start(entry, &json!({}), &format!("--conversation {id} {flags}"));
    assert_eq!(say("Main", "--message look --attach first.png").json(0)["result"], json!(["first.png"]));
    say("Request", &format!("--message again --id {id}-2")).json(3);
    assert_eq!(site.own(&format!("answer {id}-2 here --attach second.png")).json(0)["result"], json!(["second.png"]));
    site.replay(&site.histories(&format!("{id}-2"))[0], "");

    let sent = site.web.requests_to("viewer")[1].to_string();
    for content in [first, second] {
        assert_eq!(sent.matches(&format!("\"data:image/png;base64,{}\"", BASE64_STANDARD.encode(content))).count(), 1);
    }

    // A file near the limit fits in the input, the request and the conversation, turn after turn.
    for length in [780_000, 779_000] {
        fs::write(site.path("large.png"), [PICTURE, noise(length).as_bytes()].concat()).unwrap();
        assert_eq!(say("Main", "--message large --attach large.png").json(0)["result"], json!(["large.png"]));
    }
    fs::write(site.path("large.png"), [PICTURE, noise(800_000).as_bytes()].concat()).unwrap();
    say("Main", "--message larger --attach large.png").says(2, "the attachments have 800016 bytes");
}

#[test]
fn http_bodies_carry_files_and_secrets_and_no_history_has_a_secret() {
    let flows = "
        flow: T
        nodes:
          main: {type: start, label: Main, input: [{name: web}], next: fetch}
          fetch: {type: http, url: '${dictionary.web}/picture', fullResponse: true, next: keep}
          keep: {type: var, set: {response: '{ result }'}, next: upload}
          upload:
            type: http
            url: WEB/busy
            multipart: {scan: '{ response.body }', key: {secret: SHOP_KEY}}
            onError: note
          note: {type: http, url: 'WEB/echo?token=none', text: 'Status {{ response.status }}', next: form}
          form: {type: http, url: WEB/echo, query: {token: {secret: SHOP_KEY}}, form: {a: b c, key: {secret: SHOP_KEY}}, next: hold}
          hold: {type: var, set: {echo: '{ result }'}, next: post}
          post: {type: http, url: WEB/echo, json: {auth: {key: {secret: SHOP_KEY}}}, next: done}
          done: {type: end, return: \"{ [response.headers['content-type'], response.body.name, echo, result] }\"}";
    let site = Site::new();
    site.compile(&flows.replace("WEB", &site.web.url), "t.flowb");
    let (_worker, id) = (site.worker(), site.id(1));
    let outcome = site.start("Main", &json!({"web": site.web.url}), &format!("--id {id}")).json(0);
    let masked = "[secret SHOP_KEY]";
    assert_eq!(
        outcome["result"],
        json!(["image/png", "picture", format!("a=b+c&key={masked}"), {"auth": {"key": masked}}])
    );

    let requests = site.web.requests();
    let [_, (_, upload), (_, note), (form_head, form), (_, post)] = &requests[..] else { panic!("{requests:?}") };
    assert!(upload.contains(&*String::from_utf8_lossy(PICTURE)) && upload.contains(SECRET), "{upload}");
    assert_eq!(note, "Status 200");
    assert!([form_head, form, post].iter().all(|sent| sent.contains(SECRET)), "{requests:?}");
    let history = site.histories(&id).remove(0);
    let stored = payloads(&history);
    assert!(stored.contains(masked) && !stored.contains(SECRET), "{stored}");
    site.replay(&history, "");
}
