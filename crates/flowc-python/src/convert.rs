//! Converts Python's objects to the VM's values and back. Both directions copy, and bound the depth and the size.

use flowc_vm::{Object, Value, View};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::errors::value_error;

/// The VM holds values to 128 levels itself. A conversation or an answer wraps them in a few more.
const MOST_LEVELS: usize = 136;

/// The limit on size is that of JSON text. A few lists that hold each other twice would otherwise fill the memory.
const MOST_BYTES: usize = 2 << 30;

/// `name` is what an error calls the object.
pub fn to_value(object: &Bound<'_, PyAny>, name: &str) -> PyResult<Value> {
    to_value_with(object, name, None)
}

/// `simplify` is called with each object that is not JSON. It returns a replacement, or `NotImplemented`.
pub fn to_value_with(object: &Bound<'_, PyAny>, name: &str, simplify: Option<Py<PyAny>>) -> PyResult<Value> {
    Reader { bytes: 0, simplify }.read(object, MOST_LEVELS).map_err(|error| {
        let path: String = error.path.into_iter().rev().collect();
        match error.cause {
            Cause::Type(what) => PyTypeError::new_err(format!("{name}{path} {what}")),
            Cause::Range(what) => value_error(format_args!("{name}{path} {what}")),
            Cause::Size(what) => value_error(format_args!("{name} {what}")),
        }
    })
}

struct ConversionError {
    cause: Cause,
    /// The keys and indexes that lead to the faulty value, innermost first.
    path: Vec<String>,
}

enum Cause {
    Type(String),
    Range(&'static str),
    Size(&'static str),
}

impl From<Cause> for Box<ConversionError> {
    fn from(cause: Cause) -> Self {
        Box::new(ConversionError { cause, path: Vec::new() })
    }
}

fn at(mut error: Box<ConversionError>, step: impl std::fmt::Debug) -> Box<ConversionError> {
    error.path.push(format!("[{step:?}]"));
    error
}

struct Reader {
    bytes: usize,
    simplify: Option<Py<PyAny>>,
}

impl Reader {
    fn read(&mut self, object: &Bound<'_, PyAny>, room: usize) -> Result<Value, Box<ConversionError>> {
        self.charge(size_of::<Value>())?;
        if let Ok(text) = object.cast::<PyString>() {
            Ok(self.text(text)?.into())
        } else if let Ok(boolean) = object.cast::<PyBool>() {
            Ok(boolean.is_true().into())
        } else if let Ok(number) = object.cast::<PyInt>() {
            number.extract::<i64>().map(Value::from).or_else(|_| self.big_integer(number))
        } else if let Ok(fields) = object.cast::<PyDict>() {
            self.object(fields, room)
        } else if let Ok(items) = object.cast::<PyList>() {
            self.array(items.iter(), room)
        } else if object.is_none() {
            Ok(Value::NULL)
        } else if let Ok(number) = object.cast::<PyFloat>() {
            Ok(Value::from_f64(number.value()).ok_or(Cause::Range("is not a finite number"))?)
        } else if let Ok(items) = object.cast::<PyTuple>() {
            self.array(items.iter(), room)
        } else if let Some(simpler) = self.simplified(object)? {
            // The replacement may need replacing in turn. Charging for it ends a chain of them that never would.
            let is_container = simpler.is_instance_of::<PyDict>() || simpler.is_instance_of::<PyList>();
            let room = if is_container { room } else { self.inside(room)? };
            self.read(&simpler, room)
        } else {
            let wanted = "convert it to dict, list, str, int, float, bool or None, as str(), dataclasses.asdict() or \
                model_dump(mode='json') do";
            Err(Cause::Type(format!("has the type {}, which is not JSON; {wanted}", type_name(object))).into())
        }
    }

    fn simplified<'py>(&self, object: &Bound<'py, PyAny>) -> Result<Option<Bound<'py, PyAny>>, Box<ConversionError>> {
        let Some(simplify) = &self.simplify else { return Ok(None) };
        let simpler = simplify.bind(object.py()).call1((object,));
        let simpler = simpler.map_err(|error| Cause::Type(format!("cannot be converted to JSON: {error}")))?;
        Ok((!simpler.is(object.py().NotImplemented())).then_some(simpler))
    }

    fn big_integer(&mut self, number: &Bound<'_, PyInt>) -> Result<Value, Box<ConversionError>> {
        // A subclass of `int`, such as an enum, may print itself as something other than its digits.
        let digits = number.py().get_type::<PyInt>().call_method1("__repr__", (number,));
        let digits = digits.and_then(|digits| digits.extract::<String>()).unwrap_or_default();
        self.charge(digits.len())?;
        Ok(Value::from_digits(&digits, 10).ok_or(Cause::Range("is too large: it exceeds the limit of 4300 digits"))?)
    }

    fn text<'a>(&mut self, text: &'a Bound<'_, PyString>) -> Result<&'a str, Box<ConversionError>> {
        let text = text.to_str().map_err(|_| Cause::Range("holds a lone surrogate, which is not text"))?;
        self.charge(text.len()).map(|()| text)
    }

    fn object(&mut self, fields: &Bound<'_, PyDict>, room: usize) -> Result<Value, Box<ConversionError>> {
        let (room, mut object) = (self.inside(room)?, Object::new());
        for (key, field) in fields {
            let not_text = |_| Cause::Type(format!("has a key of the type {}; keys must be str", type_name(&key)));
            let simpler = if key.is_instance_of::<PyString>() { None } else { self.simplified(&key)? };
            let key = self.text(simpler.as_ref().unwrap_or(&key).cast().map_err(not_text)?)?;
            object.insert(key, self.read(&field, room).map_err(|error| at(error, key))?);
        }
        Ok(object.into())
    }

    fn array<'py>(
        &mut self,
        items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
        room: usize,
    ) -> Result<Value, Box<ConversionError>> {
        let (room, mut values) = (self.inside(room)?, Vec::with_capacity(items.len()));
        for (index, item) in items.enumerate() {
            values.push(self.read(&item, room).map_err(|error| at(error, index))?);
        }
        Ok(values.into())
    }

    fn inside(&mut self, room: usize) -> Result<usize, Box<ConversionError>> {
        const CONTAINER: usize = 128;
        self.charge(CONTAINER)?;
        Ok(room.checked_sub(1).ok_or(Cause::Size("holds itself, or exceeds the nesting limit of 128 levels"))?)
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Box<ConversionError>> {
        self.bytes += bytes;
        if self.bytes <= MOST_BYTES { Ok(()) } else { Err(Cause::Size("exceeds the limit of 2 GiB of memory").into()) }
    }
}

pub fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().fully_qualified_name().map(|name| name.to_string()).unwrap_or_default()
}

/// A shared part is copied each time that it occurs, so `value` must be known to be within the output limit.
pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value.view() {
        View::Null => Ok(py.None().into_bound(py)),
        View::Bool(boolean) => boolean.into_bound_py_any(py),
        View::Integer(number) => number.into_bound_py_any(py),
        View::Float(_) if let Some(digits) = value.as_big_integer() => py.get_type::<PyInt>().call1((digits,)),
        View::Float(number) => number.into_bound_py_any(py),
        View::Text(text) => text.into_bound_py_any(py),
        View::Array(items) => {
            let list = PyList::empty(py);
            items.iter().try_for_each(|item| list.append(to_python(py, item)?))?;
            Ok(list.into_any())
        }
        View::Object(object) => {
            let dict = PyDict::new(py);
            object.iter().try_for_each(|(key, field)| dict.set_item(key, to_python(py, field)?))?;
            Ok(dict.into_any())
        }
    }
}
