//! Checks that the manual holds together: every relative link resolves, and the index lists every page.
//!
//! The pages are `README.md`, `tests/README.md` and the Markdown files under `spec/`. A link resolves if its file exists
//! and, when it has an anchor, that file has a heading to which GitHub gives the anchor.
//!
//! The test reads only the Markdown that the manual uses: `#` headings, fenced code blocks, code spans, inline links and
//! the `src` attribute of images.

use std::fs;
use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize().unwrap()
}

/// The Markdown files in and below a folder.
fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            pages.extend(pages_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

/// The lines that are outside fenced code blocks.
fn prose(markdown: &str) -> impl Iterator<Item = &str> {
    let mut in_code = false;
    markdown.lines().filter(move |line| {
        let is_fence = line.trim_start().starts_with("```");
        in_code ^= is_fence;
        !in_code && !is_fence
    })
}

/// The targets of the links and images that point into the repository.
fn relative_links(markdown: &str) -> Vec<String> {
    let mut targets = Vec::new();
    for paragraph in Vec::from_iter(prose(markdown)).join("\n").split("\n\n") {
        let without_code_spans: String = paragraph.split('`').step_by(2).collect();
        for (opening, closing) in [("](", ')'), ("src=\"", '"')] {
            let found = without_code_spans.split(opening).skip(1).filter_map(|rest| rest.split_once(closing));
            targets.extend(found.map(|(target, _)| target.to_owned()));
        }
    }
    targets.retain(|target| !target.contains(':'));
    targets
}

/// The anchors that GitHub gives to the headings. A repeated heading gets the suffix `-1`, then `-2`, and so on.
fn anchors(markdown: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for heading in prose(markdown).filter(|line| line.starts_with('#')) {
        let mut base = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        base.retain(|character| character.is_alphanumeric() || matches!(character, '-' | '_'));
        let (mut anchor, mut repeats) = (base.clone(), 0);
        while anchors.contains(&anchor) {
            repeats += 1;
            anchor = format!("{base}-{repeats}");
        }
        anchors.push(anchor);
    }
    anchors
}

/// The file that a link on `page` leads to, or `None` if the file or its anchor does not exist.
fn resolve(page: &Path, link: &str) -> Option<PathBuf> {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = if path.is_empty() { page.to_owned() } else { page.parent()?.join(path).canonicalize().ok()? };
    let has_anchor = anchor.is_empty() || anchors(&fs::read_to_string(&file).ok()?).iter().any(|known| known == anchor);
    has_anchor.then_some(file)
}

#[test]
fn every_relative_link_resolves() {
    let root = repository();
    let mut broken = Vec::new();
    for page in pages_in(&root.join("spec")).into_iter().chain([root.join("README.md"), root.join("tests/README.md")]) {
        for link in relative_links(&fs::read_to_string(&page).unwrap()) {
            if resolve(&page, &link).is_none() {
                broken.push(format!("{}: {link}", page.strip_prefix(&root).unwrap().display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links are broken:\n{}", broken.join("\n"));
}

#[test]
fn the_index_lists_every_page() {
    let manual = repository().join("spec");
    let index = manual.join("README.md");
    let links = relative_links(&fs::read_to_string(&index).unwrap());
    let listed = Vec::from_iter(links.iter().filter_map(|link| resolve(&index, link)));
    let mut missing = pages_in(&manual);
    // The Markdown files inside an example are its prompts.
    let is_prompt = |page: &Path| page.parent().is_some_and(|folder| folder.ends_with("prompts"));
    missing.retain(|page| *page != index && !listed.contains(page) && !is_prompt(page));
    assert!(missing.is_empty(), "spec/README.md does not list these pages: {missing:#?}");
}

#[test]
fn links_and_headings_are_found_outside_code_only() {
    let markdown = "# A `run`'s end\n\n[`one`](a.md#b) `x[0](y)` [web](https://example.com) <img src=\"c.svg\">\n\n\
        ```yaml\n# Comment\n[two](d.md)\n```\n\n## A run's end\n";
    assert_eq!(relative_links(markdown), ["a.md#b", "c.svg"]);
    assert_eq!(anchors(markdown), ["a-runs-end", "a-runs-end-1"]);
}

#[test]
fn a_missing_file_or_anchor_does_not_resolve() {
    let index = repository().join("spec/README.md");
    assert!(resolve(&index, "glossary.md#glossary").is_some());
    assert!(resolve(&index, "glossary.md#no-such-heading").is_none());
    assert!(resolve(&index, "no-such-page.md").is_none());
}
