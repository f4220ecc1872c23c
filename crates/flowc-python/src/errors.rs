//! The exceptions that the native module raises. Its own two classes are defined in `_errors.py`.

pyo3::import_exception!(flowc, Error);
pyo3::import_exception!(flowc, LoadError);

pub fn value_error(cause: impl ToString) -> pyo3::PyErr {
    pyo3::exceptions::PyValueError::new_err(cause.to_string())
}
