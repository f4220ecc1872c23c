//! The files of messages, in each protocol's own form.

use serde_json::{Value as Json, json};

use crate::flow::{ask, models, run};
use crate::history::{round, tools, turn};
use crate::protocol::ALL;
use crate::protocol::Protocol::{self, Anthropic, Gemini, OpenAi};
use crate::responses;
use crate::server::{Response, Server};

const DATA: &str = "AAEC/w==";

fn file(name: &str, media_type: &str) -> Json {
    json!({"name": name, "mediaType": media_type, "data": DATA})
}

fn with_files(mut message: Json, files: &[Json]) -> Json {
    message["files"] = json!(files);
    message
}

/// The messages that a server gets for these. `None` stands for the Responses API.
fn sent(protocol: Option<Protocol>, messages: &[Json]) -> Json {
    let server = Server::giving([protocol.map_or_else(|| responses::says("ok"), |protocol| protocol.says(&["ok"]))]);
    let models = protocol.map_or_else(|| responses::models(&server), |protocol| models(protocol, &server));
    let answer = ask(&models, &json!({"tools": tools(), "messages": messages}));
    assert_eq!(answer["result"], "ok", "{answer}");
    server.body(0)[protocol.map_or("input", |protocol| protocol.pick("messages", "messages", "contents"))].take()
}

/// The parts for the image `a.png` and the document `b.pdf`, in each protocol.
fn forms() -> [(Option<Protocol>, Json, Json); 4] {
    let [png, pdf] = ["image/png", "application/pdf"].map(|kind| format!("data:{kind};base64,{DATA}"));
    let source = |kind| json!({"type": "base64", "media_type": kind, "data": DATA});
    let inline = |kind| json!({"inlineData": {"mimeType": kind, "data": DATA}});
    [
        (
            Some(OpenAi),
            json!({"type": "image_url", "image_url": {"url": png}}),
            json!({"type": "file", "file": {"filename": "b.pdf", "file_data": pdf}}),
        ),
        (
            Some(Anthropic),
            json!({"type": "image", "source": source("image/png")}),
            json!({"type": "document", "source": source("application/pdf"), "title": "b.pdf"}),
        ),
        (Some(Gemini), inline("image/png"), inline("application/pdf")),
        (
            None,
            json!({"type": "input_image", "image_url": png, "detail": "auto"}),
            json!({"type": "input_file", "filename": "b.pdf", "file_data": pdf}),
        ),
    ]
}

fn parts(message: &Json) -> &[Json] {
    message.get("parts").unwrap_or(&message["content"]).as_array().unwrap()
}

#[test]
fn images_and_pdfs_follow_the_text_or_stand_alone() {
    // The image is written carelessly, as another program might have.
    let files = [
        json!({"name": "a.png", "mediaType": "Image/PNG; x=y", "data": "AAEC\r\n_w"}),
        file("b.pdf", "application/pdf"),
    ];
    for (protocol, image, document) in forms() {
        let forms = [image, document];
        let messages = sent(protocol, &[with_files(turn("user", "Look"), &files)]);
        assert_eq!((&parts(&messages[0])[0]["text"], &parts(&messages[0])[1..]), (&json!("Look"), &forms[..]));
        assert_eq!(parts(&sent(protocol, &[with_files(turn("user", ""), &files)])[0]), forms);
    }
}

#[test]
fn the_files_of_system_and_assistant_prompts_arrive_in_a_user_message() {
    for (protocol, image, _) in forms() {
        for role in ["system", "assistant"] {
            let messages =
                sent(protocol, &[with_files(turn(role, "See"), &[file("a.png", "image/png")]), turn("user", "hi")]);
            let carrier =
                messages.as_array().unwrap().iter().find(|message| message.to_string().contains(DATA)).unwrap();
            assert!(carrier["role"] == "user" && parts(carrier).contains(&image), "{messages}");
        }
    }
}

#[test]
fn a_tools_files_are_in_its_result_or_follow_all_the_results() {
    let mut results = round(&json!([{"id": "c0", "name": "Main-Ping"}, {"id": "c1", "name": "Main-Ping"}]), "shot");
    results[1]["files"] = json!([file("a.png", "image/png"), file("c.zip", "application/zip")]);
    for (protocol, image, _) in forms() {
        let messages = sent(protocol, &[vec![turn("user", "hi")], results.clone()].concat());
        let place =
            protocol.map_or("/3/output/1", |each| each.pick("/4/content/1", "/2/content/0/content/1", "/3/parts/1"));
        assert_eq!(messages.pointer(place), Some(&image), "{messages}");
        assert!(messages.to_string().contains("[The file c.zip (application/zip) cannot be shown to you.]"));
    }
}

#[test]
fn text_files_are_decoded_and_audio_goes_where_it_is_taken() {
    for (media_type, data) in [
        ("text/csv", "77u/Y2Fmw6k="),
        ("text/plain; charset=latin1", "Y2Fm6Q=="),
        ("application/json", "//5jAGEAZgDpAA=="),
    ] {
        let message = with_files(turn("user", "Read"), &[json!({"name": "n", "mediaType": media_type, "data": data})]);
        assert_eq!(
            sent(Some(OpenAi), &[message])[0]["content"],
            "Read\n\n[The file n follows.]\ncafé\n[End of the file.]"
        );
    }
    let message = [with_files(turn("user", ""), &[file("v.wav", "audio/x-wav")])];
    assert_eq!(sent(Some(OpenAi), &message)[0]["content"][0]["input_audio"], json!({"data": DATA, "format": "wav"}));
    assert_eq!(sent(Some(Gemini), &message)[0]["parts"][0]["inlineData"]["mimeType"], "audio/wav");
}

#[test]
fn an_attached_file_in_utf16_is_sent_as_text() {
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes = Vec::from_iter("\u{feff}café,3\r\n".encode_utf16().flat_map(to_bytes));
        let file = flowc_runtime::file_from_bytes("a.csv", None, &bytes).to_json().unwrap();
        let message = with_files(json!({"role": "user", "content": "Look"}), &[serde_json::from_str(&file).unwrap()]);
        let sent = sent(Some(OpenAi), &[message]).to_string();
        assert!(sent.contains("follows.]\\ncafé,3"), "{sent}");
    }
}

#[test]
fn a_file_that_cannot_be_sent_fails_its_own_turn_and_no_later_one() {
    let with_data = |media_type, data| json!({"name": "x.bin", "mediaType": media_type, "data": data});
    for (file, cause) in [
        (with_data("application/zip", DATA), "the API does not take its type, application/zip; it takes text, PDF"),
        (with_data("application/octet-stream", "Y2Fm6Q=="), "its type is unknown; if it is text, save it as UTF-8"),
        (with_data("image/png", "not base64!"), "its data is not base64"),
        (with_data("image/png", ""), "it is empty"),
        (with_data("text/plain", DATA), "it is not valid UTF-8 text"),
    ] {
        for protocol in ALL {
            // The last message is the node's own prompt.
            let mut messages =
                vec![with_files(turn("user", ""), std::slice::from_ref(&file)), turn("user", "Describe it")];
            let server = Server::giving([protocol.says(&["ok"])]);
            let answer = ask(&models(protocol, &server), &json!({"messages": messages}));
            let expected = format!("the file x.bin cannot be sent, because {cause}");
            assert!(answer["error"].to_string().contains(&expected) && answer["permanent"] == true, "{answer}");
            assert!(server.received().is_empty());

            messages.insert(1, turn("user", "Never mind"));
            assert!(sent(Some(protocol), &messages).to_string().contains("cannot be shown to you"));
        }
    }
}

#[test]
fn a_model_that_cannot_see_fails_the_turn_with_the_image_and_no_later_one() {
    let server = Server::new(|request| match request.text.contains("image_url") {
        true => Response::status(500, json!({"error": {"message": "image input is not supported - hint: mmproj"}})),
        false => OpenAi.says(&["ok"]),
    });
    let mut messages =
        vec![with_files(turn("user", "Look"), &[file("a.png", "image/png")]), turn("user", "Describe it")];
    let answer = ask(&models(OpenAi, &server), &json!({"messages": messages}));
    assert!(answer["error"].to_string().contains("with the attached a.png, the request was rejected"), "{answer}");
    assert_eq!((&answer["permanent"], server.received().len()), (&json!(true), 1));

    messages.insert(1, turn("user", "Never mind"));
    assert_eq!(ask(&models(OpenAi, &server), &json!({"messages": messages}))["result"], "ok");
}

#[test]
fn a_request_that_is_too_large_loses_its_earlier_files_and_keeps_its_turns() {
    let server = Server::new(|request| match request.text.contains(DATA) {
        true => Response::status(413, "<html>"),
        false => OpenAi.says(&["ok"]),
    });
    let mut messages = vec![with_files(turn("user", "Look"), &[file("a.png", "image/png")])];
    let answer = ask(&models(OpenAi, &server), &json!({"messages": messages}));
    assert!(answer["error"].to_string().contains("with the attached a.png"), "{answer}");
    assert_eq!(server.received().len(), 1);

    messages.extend([turn("assistant", "A cat"), turn("user", "Thanks")]);
    assert_eq!(ask(&models(OpenAi, &server), &json!({"messages": messages}))["result"], "ok");
    assert_eq!(
        server.body(2)["messages"][0]["content"],
        "Look\n\n[The file a.png (image/png) cannot be shown to you.]"
    );
}

#[test]
fn a_prompts_attachment_reaches_the_model() {
    let nodes = format!(
        "a: {{type: var, set: {{scan: {}}}, next: look}}
  look: {{type: agent, prompts: [{{role: system, content: Look, attach: '{{ scan }}'}}], next: done}}",
        file("a.png", "image/png")
    );
    let server = Server::giving([Anthropic.says(&["ok"])]);
    assert_eq!(run(models(Anthropic, &server), &nodes).result(), "ok");
    let body = server.body(0);
    assert_eq!((&body["system"], &body["messages"][0]["content"][1]["source"]["data"]), (&json!("Look"), &json!(DATA)));
}
