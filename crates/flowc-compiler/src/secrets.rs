//! Lets a host check an already compiled program for requests that could leak a secret.
//!
//! The compiler rejects an `http` node that sends a secret to an address which run-time data can choose (the error
//! `secret-origin`). A program from an earlier compiler may not have been checked for that. Every program holds the
//! text of its flow files, so the host can repeat the check before it sends a secret.
//!
//! This module serves flowc's own HTTP provider, and may change in any release.

use crate::diagnostic::{Code, Report};
use crate::{Sources, check, read};

/// Returns the ids of the nodes in one flow file that have the error `secret-origin`.
pub fn nodes_that_expose_secrets(name: &str, text: &str) -> Vec<String> {
    let project = read::read(Sources::new().add_flow(name, text), &mut Report::default());
    let Some(file) = project.files.first() else { return Vec::new() };
    let findings = check::origins::check(file).into_iter();
    let findings = findings.filter(|(_, finding)| finding.code == Code::SecretOrigin);
    findings.map(|(node, _)| file.node(node).id.text.to_string()).collect()
}
