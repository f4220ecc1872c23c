//! The language server behind `flowc lsp`. It translates between the Language Server Protocol and the compiler's
//! `tooling` module, and has no analysis of its own.
//!
//! This file has the message loop. `workspace` keeps the projects and the editor's unsaved text, `handlers` answers
//! requests, and `diagnostics` converts the compiler's findings. `positions` and `uris` convert between the two ways of
//! naming a position and a file.
//!
//! The server runs on one thread. An edit only invalidates the cached analysis, and diagnostics are computed when no
//! message is waiting, so a burst of typing is checked once.

mod diagnostics;
mod handlers;
mod positions;
mod uris;
mod workspace;

use std::error::Error;
use std::time::Duration;

use gen_lsp_types::{Request as _, *};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};

use self::workspace::Workspace;

/// How long the server waits for another message before it computes diagnostics. An editor often sends a request right
/// after an edit, and that request should not have to wait.
const DEBOUNCE: Duration = Duration::from_millis(5);

/// Serves one editor on stdin and stdout, until the editor tells it to exit or disconnects.
pub fn serve() -> Result<(), Box<dyn Error + Send + Sync>> {
    let (connection, threads) = Connection::stdio();
    // The server needs only a few parameters. It reads them from the JSON directly, so that an unusual value elsewhere
    // does no harm.
    let (id, params) = connection.initialize_start()?;
    let server_info = Some(ServerInfo { name: "flowc".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
    connection
        .initialize_finish(id, serde_json::to_value(InitializeResult { capabilities: capabilities(), server_info })?)?;
    if params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        connection.sender.send(watch_files().into())?;
    }

    let mut workspace = Workspace::new(&params);
    loop {
        let mut message = connection.receiver.recv_timeout(DEBOUNCE).ok();
        if message.is_none() {
            for notification in workspace.pending_notifications() {
                connection.sender.send(notification.into())?;
            }
            message = connection.receiver.recv().ok();
        }
        match message {
            Some(Message::Request(request)) if connection.handle_shutdown(&request)? => break,
            Some(Message::Request(request)) => connection.sender.send(handle_request(&workspace, request).into())?,
            Some(Message::Notification(notification)) => _ = handle_notification(&mut workspace, notification),
            Some(Message::Response(_)) => {}
            None => break,
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn capabilities() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Full),
        save: Some(true.into()),
        ..Default::default()
    };
    let folders = WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(true.into()) };
    ServerCapabilities {
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some([".", "{", "<", " "].map(String::from).into()),
            ..Default::default()
        }),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        document_symbol_provider: Some(true.into()),
        code_action_provider: Some(true.into()),
        rename_provider: Some(RenameProvider::RenameOptions(RenameOptions {
            prepare_provider: Some(true),
            work_done_progress_options: Default::default(),
        })),
        workspace: Some(WorkspaceOptions { workspace_folders: Some(folders), ..Default::default() }),
        ..Default::default()
    }
}

fn watch_files() -> Request {
    let watchers = ["**/*.flow.{yaml,yml,json}", "**/*.{js,mjs,md,txt}", "**/prompts/**"]
        .map(|pattern| serde_json::json!({"globPattern": pattern}));
    let registration = Registration {
        id: "files".into(),
        method: LspNotificationMethod::WorkspaceDidChangeWatchedFiles.into(),
        register_options: Some(serde_json::json!({"watchers": watchers})),
    };
    Request::new(1.into(), RegistrationRequest::METHOD.into(), RegistrationParams { registrations: vec![registration] })
}

fn handle_request(workspace: &Workspace, Request { id, method, params }: Request) -> Response {
    macro_rules! dispatch {
        ($($request:ident => $handler:path,)*) => {
            match LspRequestMethod::from(method.as_str()) {
                $($request::METHOD => match serde_json::from_value(params).map(|params| $handler(workspace, params)) {
                    Ok(Ok(result)) => Response::new_ok::<<$request as gen_lsp_types::Request>::Result>(id, result),
                    Ok(Err(error)) => Response::new_err(id, ErrorCode::RequestFailed as i32, error.to_string()),
                    Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
                },)*
                _ => Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("flowc does not serve {method}")),
            }
        };
    }
    dispatch! {
        CompletionRequest => handlers::completion,
        HoverRequest => handlers::hover,
        DefinitionRequest => handlers::definition,
        ReferencesRequest => handlers::references,
        DocumentSymbolRequest => handlers::symbols,
        PrepareRenameRequest => handlers::prepare_rename,
        RenameRequest => handlers::rename,
        CodeActionRequest => handlers::code_actions,
    }
}

/// Applies a notification. Notifications have no response, so the caller can only ignore a malformed one.
fn handle_notification(
    workspace: &mut Workspace,
    Notification { method, params }: Notification,
) -> serde_json::Result<()> {
    match LspNotificationMethod::from(method.as_str()) {
        LspNotificationMethod::TextDocumentDidOpen => {
            let DidOpenTextDocumentParams { text_document } = serde_json::from_value(params)?;
            workspace.edit(&text_document.uri, Some(text_document.text));
        }
        LspNotificationMethod::TextDocumentDidChange => {
            let DidChangeTextDocumentParams { text_document, mut content_changes } = serde_json::from_value(params)?;
            let text = content_changes.pop().map(|change| match change {
                TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole) => whole.text,
                // The server asks for whole documents, so a range can only be the whole document.
                TextDocumentContentChangeEvent::TextDocumentContentChangePartial(part) => part.text,
            });
            if text.is_some() {
                workspace.edit(&text_document.text_document_identifier.uri, text);
            }
        }
        LspNotificationMethod::TextDocumentDidClose => {
            workspace.edit(&serde_json::from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri, None);
            workspace.invalidate_disk_cache();
        }
        LspNotificationMethod::TextDocumentDidSave | LspNotificationMethod::WorkspaceDidChangeWatchedFiles => {
            workspace.invalidate_disk_cache()
        }
        LspNotificationMethod::WorkspaceDidChangeWorkspaceFolders => {
            workspace.change_folders(&serde_json::from_value::<DidChangeWorkspaceFoldersParams>(params)?.event);
        }
        _ => {}
    }
    Ok(())
}
