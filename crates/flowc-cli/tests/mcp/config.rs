//! Configuration files as Claude Desktop, Claude Code, Cursor and VS Code write them.

use std::env;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::folder::{Folder, GREET, at, finish};
use crate::{assert_fails, project, run};

pub fn trials() -> Vec<Trial> {
    trials![
        servers_are_found_wherever_a_product_keeps_them,
        variables_are_filled_in,
        a_projects_file_works_from_another_folder,
        claude_codes_servers_for_this_folder_come_first,
        an_unusable_entry_is_reported_only_when_it_is_needed,
        a_file_that_cannot_be_read_is_refused
    ]
}

/// An entry for the SDK's server, whose tool `echo` reports `GIVEN`, its arguments and its folder.
fn entry(given: &str) -> Value {
    json!({"command": env::current_exe().unwrap(), "args": ["serve"], "env": {"GIVEN": given}})
}

fn text_at(json: &str, path: &str) -> String {
    serde_json::from_str(&at(json, path)).unwrap()
}

fn servers_are_found_wherever_a_product_keeps_them() {
    let mut one = entry("found");
    one["type"] = json!("stdio");
    one["env"]["UNSET"] = Value::Null;
    one["dev"] = json!({"watch": "src/**"});
    for file in [
        r#"{"globalShortcut": "", "mcpServers": {"one": ENTRY}}"#,
        "\u{feff}{\r\n\t// Shared\r\n\t\"servers\": {\"one\": ENTRY, /* none */},\r\n\t\"inputs\": [],\r\n}",
        r#"{"editor.tabSize": 2, "editor.tabSize": 4, "mcp": {"servers": {"one": ENTRY}}}"#,
        r#"{"mcp.servers": {"one": ENTRY}}"#,
        r#"{"folders": [], "settings": {"mcp": {"servers": {"one": ENTRY}}}}"#,
        r#"{"customizations": {"vscode": {"mcp": {"servers": {"one": ENTRY}}}}}"#,
        r#"{"mcpServers": {}, "servers": {"io.github.owner/one": ENTRY}}"#,
    ] {
        let folder = project(&file.replace("ENTRY", &one.to_string()), "name: echo");
        assert_eq!(text_at(&run(&folder, 0).stdout, "result.given"), "found", "{file}");
    }
}

fn variables_are_filled_in() {
    let mut one = entry("${A} ${env:A} ${B:-b} ${input:api-key} ${input:region} ${userHome}${/}x");
    // The server expands the second itself, and the third is a shell's.
    one["args"] = json!(["serve", "Key:${GIVEN}", "${1%.*}", 8080]);
    let inputs = json!([{"id": "api-key", "password": true}, {"id": "region", "default": "eu"}]);
    let folder = project(&json!({"inputs": inputs, "servers": {"one": one}}).to_string(), "name: echo");
    let variables = [("A", "a"), ("FLOWC_INPUT_API_KEY", "key"), ("HOME", "/home/me")];
    let printed = finish(folder.command("run t.flow.yaml --mcp mcp.json").envs(variables).env_remove("B"), 0).stdout;
    assert_eq!(text_at(&printed, "result.given"), "a a b key eu /home/me/x");
    assert_eq!(at(&printed, "result.words"), r#"["serve","Key:${GIVEN}","${1%.*}","8080"]"#);
}

fn a_projects_file_works_from_another_folder() {
    for name in ["shop/.vscode/mcp.json", "shop/.cursor/mcp.json", "shop/.mcp.json"] {
        let mut one = entry("${workspaceFolderBasename} at ${workspaceFolder}");
        one["envFile"] = json!(".env");
        let folder = project("", "name: echo");
        folder.write(name, json!({"mcpServers": {"one": one}}).to_string());
        folder.write("shop/.env", "GIVEN=overridden\nPRIVATE=pa$$ word\n");
        let printed = folder.flowc(&format!("run t.flow.yaml --mcp {name}"), 0).stdout;
        let shop = folder.path("shop").canonicalize().unwrap().display().to_string();
        assert_eq!(
            ["given", "private", "folder"].map(|key| text_at(&printed, &format!("result.{key}"))),
            [&format!("shop at {shop}"), "pa$$ word", &shop]
        );
    }
}

fn claude_codes_servers_for_this_folder_come_first() {
    let folder = project("", "name: echo");
    let here = folder.path(".").canonicalize().unwrap().display().to_string();
    let local = json!({"mcpServers": {"one": entry("local")}, "disabledMcpServers": ["off"]});
    let projects = json!({here: local, "/elsewhere": {"mcpServers": {"two": entry("other")}}});
    let file = json!({"mcpServers": {"one": entry("user"), "off": entry("off")}, "projects": projects});
    folder.write("mcp.json", file.to_string());
    assert_eq!(text_at(&run(&folder, 0).stdout, "result.given"), "local");
}

fn an_unusable_entry_is_reported_only_when_it_is_needed() {
    for (bad, words) in [
        (json!({}), "needs either a `command` or a `url`"),
        (json!("a comment"), "needs either a `command` or a `url`"),
        (json!({"command": "x", "disabled": true}), "is disabled"),
        (json!({"command": "x", "args": "-v"}), "needs a list in its `args`"),
        (json!({"command": "x", "envFile": "none.env"}), "cannot read its `envFile` none.env"),
        (json!({"command": "./missing"}), "did not start: ./missing"),
        (entry("${env:FLOWC_NOT_SET}"), "needs the environment variable FLOWC_NOT_SET"),
        (entry("${input:token}"), "needs the input `token`; give it in the environment variable FLOWC_INPUT_TOKEN"),
        (entry("${command:pick}"), "uses `${command:pick}`"),
        (json!({"type": "ws", "url": "ws://127.0.0.1/"}), "needs a `url` that starts with http"),
    ] {
        let file = json!({"mcpServers": {"bad": bad, "one": entry("good")}}).to_string();
        assert_eq!(text_at(&run(&project(&file, "name: echo"), 0).stdout, "result.given"), "good");
        for name in ["name: bad/echo", "name: other"] {
            assert_fails(&run(&project(&file, name), 1), &format!("the MCP server `bad` {words}"));
        }
    }
}

fn a_file_that_cannot_be_read_is_refused() {
    let folder = Folder::with(&[("t.flow.yaml", GREET), ("a.json", "{}"), ("b.json", "{\n\"servers\": [1 2]}")]);
    folder.refuses("run t.flow.yaml --mcp a.json", "the key `mcpServers` or `servers`");
    folder.refuses("run t.flow.yaml --mcp b.json", "b.json: line 2");
}
