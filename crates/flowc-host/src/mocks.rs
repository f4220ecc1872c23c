//! Mocks as an embedder sees them: the runtime's mocks, which can also be read from a file.

use std::path::Path;

use flowc_project::read_data_file;
use flowc_runtime::MocksError;
use flowc_system::files::FileError;
use flowc_vm::{Program, Value};

/// Answers by node or tool, in the format of `flowc run --mock`. Each run uses every list from its beginning.
///
/// ```
/// use flowc_host::{Host, Mocks};
/// use flowc_vm::Value;
///
/// let answers = Value::from_json(r#"{"price": [{"error": "busy"}, {"result": 4, "delayMs": 40}]}"#)?;
/// let host = Host::new().mocks(Mocks::from_value(&answers)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Mocks(pub(crate) flowc_runtime::Mocks);

impl Mocks {
    /// Reads a YAML or JSON mock file.
    pub fn load(path: &Path) -> Result<Mocks, FileError> {
        Mocks::from_value(&read_data_file(path)?).map_err(|error| FileError::new(path, error))
    }

    /// Reads an object that maps keys, such as `node` or `Controller.node`, to one answer or a list of them. Null holds no mocks.
    pub fn from_value(value: &Value) -> Result<Mocks, MocksError> {
        flowc_runtime::Mocks::from_value(value).map(Mocks)
    }

    /// Refuses a key that fits no request of `program`, since that mock could never be used.
    pub fn check(&self, program: &Program) -> Result<(), MocksError> {
        self.0.check(program)
    }
}
