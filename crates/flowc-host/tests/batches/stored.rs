//! Batches that go on where they stopped.

use std::fs;
use std::sync::{Arc, Mutex};

use flowc_host::batch::{EachError, EachOptions, Interrupt, OutputFile, Rows, Stop};
use flowc_host::{Host, Mocks, Store, Stored};
use flowc_vm::{Answer, Program, RequestKind, Start, Value};
use tempfile::TempDir;

use crate::{ASK_MODEL, ENTRY, Ended, asked, at_once, numbers, program, run, stopping, try_run};

/// A store, an input file, and a model that keeps the numbers that it is asked about.
struct Setting {
    folder: TempDir,
    store: Store,
    asked: Arc<Mutex<Vec<i64>>>,
}

impl Setting {
    fn new(rows: &str) -> Setting {
        let folder = tempfile::tempdir().unwrap();
        let setting = Setting { store: Store::at(folder.path().join("store.db")), folder, asked: Arc::default() };
        setting.write(rows);
        setting
    }

    fn write(&self, rows: &str) {
        fs::write(self.folder.path().join("a.csv"), rows).unwrap();
    }

    fn rows(&self, program: &Program) -> Rows {
        Rows::open(&self.folder.path().join("a.csv"), program, ENTRY).unwrap()
    }

    fn host(&self, fails: fn(i64) -> bool) -> Host {
        let seen = Arc::clone(&self.asked);
        Host::new().serve(RequestKind::Model, move |call| {
            let n = asked(&call);
            seen.lock().unwrap().push(n);
            std::future::ready(if fails(n) {
                Answer::error("no")
            } else {
                Answer::result(format!("#{n}").into()).usage(7, 3)
            })
        })
    }

    fn options<'a>(&self) -> EachOptions<'a> {
        at_once(1).store(&self.store)
    }

    fn run(&self, program: &Program, options: &EachOptions<'_>) -> Result<Ended, EachError> {
        try_run(&self.host(|_| false), program, self.rows(program), options)
    }

    fn take_asked(&self) -> Vec<i64> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

#[test]
fn a_batch_goes_on_after_its_budget_and_asks_nothing_twice() {
    let (setting, program) = (Setting::new("n\n1\n2\n1\n3\n"), program("", ASK_MODEL));
    for _ in 0..2 {
        let first = setting.run(&program, &setting.options().budget_tokens(20)).unwrap();
        assert_eq!((first.outcomes.len(), first.summary.tokens, first.summary.stop), (2, 20, Some(Stop::Budget)));
    }
    let whole = setting.run(&program, &setting.options()).unwrap();
    assert_eq!((whole.summary.reused, whole.summary.tokens), (2, 40));
    assert_eq!(whole.described(), ["\"#1\"", "\"#2\"", "\"#1\"", "\"#3\""]);
    assert_eq!(setting.run(&program, &setting.options().budget_tokens(1)).unwrap().outcomes, whole.outcomes);
    assert_eq!(setting.take_asked(), [1, 2, 1, 3]);
}

#[test]
fn a_retry_repeats_only_the_requests_that_failed() {
    let second =
        "b: {type: agent, history: false, prompts: [{role: user, content: '-{{ dictionary.n }}'}], next: done}";
    let nodes = format!("{}\n  {second}", ASK_MODEL.replace("next: done", "history: false, next: b"));
    let (setting, program) = (Setting::new("n\n1\n2\n"), program("", &nodes));
    let first = run(&setting.host(|n| n == -2), &program, setting.rows(&program), &setting.options());
    assert_eq!(setting.take_asked(), [1, -1, 2, -2]);
    let again = setting.run(&program, &setting.options()).unwrap();
    assert_eq!((again.outcomes, again.summary.first_failure.unwrap().0), (first.outcomes, 3));
    assert_eq!(
        setting.run(&program, &setting.options().retry_failed(true)).unwrap().described(),
        ["\"#-1\"", "\"#-2\""]
    );
    assert_eq!(setting.take_asked(), [-2]);
}

#[test]
fn rows_that_failed_on_the_setup_are_tried_again_unasked() {
    let (setting, program) = (Setting::new(""), program("", ASK_MODEL));
    assert_eq!(run(&stopping::model(|n| n > 1), &program, numbers(30), &setting.options()).summary.failed, 10);
    assert_eq!(run(&setting.host(|_| false), &program, numbers(30), &setting.options()).summary.done, 30);
    assert_eq!(setting.take_asked(), Vec::from_iter(2..30));
}

#[test]
fn a_change_is_refused_until_it_is_allowed() {
    let (setting, program) = (Setting::new("n\n1\n2\n"), program("", ASK_MODEL));
    let refusal = |program| setting.run(program, &setting.options()).err().unwrap().to_string();
    setting.run(&program, &setting.options()).unwrap();
    setting.write("\u{feff}n;\r\n1;\r\n;\r\n2;");
    assert_eq!(setting.run(&program, &setting.options()).unwrap().summary.reused, 2);

    let edited = crate::program("", &ASK_MODEL.replace("{ result }", "{ [result] }"));
    assert!(refusal(&edited).contains("the flows have changed"));
    let results = setting.folder.path().join("out.csv");
    fs::write(&results, "earlier").unwrap();
    let (start, mut output) = (Start::new().message("Hi"), OutputFile::create(&results, Vec::new()).unwrap());
    let ended = setting.host(|_| false).run_batch(
        &program,
        ENTRY,
        start,
        setting.rows(&program),
        &mut output,
        &setting.options(),
    );
    assert!(ended.unwrap_err().to_string().contains("message or start time have changed"));
    assert_eq!(fs::read_to_string(results).unwrap(), "earlier");

    setting.write("n\n0\n2\n1\n");
    assert!(refusal(&program).contains("the input has changed"));
    let allowed = setting.run(&edited, &setting.options().allow_changes(true)).unwrap();
    assert_eq!(allowed.described(), ["[\"#0\"]", "\"#2\"", "\"#1\""]);
    assert_eq!(setting.take_asked(), [1, 2, 0]);
}

#[test]
fn mocked_results_and_other_labels_are_never_reused() {
    let (setting, program) = (Setting::new("n\n1\n"), program("", ASK_MODEL));
    let mocked = Host::new().mocks(Mocks::from_value(&Value::from_json(r#"{"a": {"result": "x"}}"#).unwrap()).unwrap());
    assert_eq!(run(&mocked, &program, setting.rows(&program), &setting.options()).summary.done, 1);
    for label in ["", "other"] {
        assert_eq!(
            setting.run(&program, &setting.options().allow_changes(true).label(label)).unwrap().summary.reused,
            0
        );
    }
}

#[test]
fn a_batch_is_run_by_one_caller_at_a_time() {
    let (setting, program) = (Setting::new("n\n1\n"), program("", ASK_MODEL));
    let refusals = Mutex::new(Vec::new());
    let meanwhile =
        |_: &_| refusals.lock().unwrap().push(setting.run(&program, &setting.options()).err().unwrap().to_string());
    setting.run(&program, &setting.options().progress(&meanwhile)).unwrap();
    assert!(refusals.lock().unwrap()[0].ends_with("another process is running this batch"));
}

#[test]
fn a_row_that_waits_is_a_stored_run() {
    let program = program(
        "",
        "a: {type: ask, prompt: Who, next: done}\n  done: {type: end, return: '{ [dictionary.n, result] }'}",
    );
    let (setting, host) = (Setting::new("n\n1\n2\n"), Host::new());
    let answer_second = |ended: Ended| {
        let id = ended.outcomes[1].get("run").unwrap().as_str().unwrap();
        let Stored::Unfinished(mut waiting) = setting.store.load(&host, id).unwrap() else { panic!() };
        let question = waiting.pending().next().unwrap().id();
        waiting.answer(question, Answer::result("Ann".into())).unwrap();
        host.resume(waiting).unwrap().finished().unwrap().into_result().unwrap().to_json().unwrap()
    };
    assert_eq!(
        answer_second(setting.run(&program, &at_once(2).store_waiting(&setting.store)).unwrap()),
        r#"["2","Ann"]"#
    );
    answer_second(setting.run(&program, &setting.options()).unwrap());
    assert_eq!(setting.run(&program, &setting.options()).unwrap().described(), ["waiting", r#"["2","Ann"]"#]);
    assert_eq!(setting.run(&program, &at_once(2)).unwrap().outcomes[0].get("run"), Some(&Value::NULL));
}

#[test]
fn a_row_is_known_by_its_fields_and_a_batch_by_each_name_of_its_file() {
    let (setting, program) = (Setting::new("n,note\n1,a\n2,b\n"), program("", ASK_MODEL));
    setting.run(&program, &setting.options()).unwrap();
    let copy = setting.folder.path().join("b.csv");
    fs::write(&copy, "note,n\na,1\nb,2\n").unwrap();
    let rows = Rows::open(&copy, &program, ENTRY).unwrap();
    assert_eq!(run(&setting.host(|_| false), &program, rows, &setting.options()).summary.reused, 2);

    let later = setting.host(|_| false).start_time("2030-01-01T00:00:00Z".parse().unwrap());
    assert!(try_run(&later, &program, setting.rows(&program), &setting.options()).is_err());
    setting.write("n,note\n1,a\n2,b, and more\n");
    assert!(setting.run(&program, &setting.options()).is_err());
    let summary = setting.run(&program, &setting.options().allow_changes(true)).unwrap().summary;
    assert_eq!((summary.reused, summary.failed, setting.take_asked()), (1, 1, vec![1, 2]));
}

#[test]
fn an_interrupted_batch_still_writes_what_the_store_has() {
    let (setting, program) = (Setting::new(""), program("", ASK_MODEL));
    run(&setting.host(|_| false), &program, numbers(1000), &setting.options().budget_tokens(200));
    let interrupt = Interrupt::new();
    interrupt.raise();
    let ended = run(&setting.host(|_| false), &program, numbers(1000), &setting.options().interrupt(&interrupt));
    assert_eq!((ended.outcomes.len(), ended.summary.reused, setting.take_asked().len()), (20, 20, 20));
}
