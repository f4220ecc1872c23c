//! The one table of functions and methods. The compiler binds calls by it, and the interpreter dispatches by it.
//!
//! A row is: the stored number, the name, how it is called, its signature as Python writes one, and its code. A released
//! number never changes its meaning, and a signature only ever gains parameters at its end.

use super::arithmetic::inexact_error;
use super::{Number, collection, format, number, print, search, sort, subscript, text, type_name};
use crate::error::{Fallible, Fault, fault};
use crate::limits::Meter;
use crate::value::{Object, Value};
use crate::wire::wire_enum;

/// How a builtin is written in an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Function,
    /// Its subject is an argument before those of its signature.
    Method,
    /// It has syntax of its own, and cannot be called by name.
    Syntax,
}

macro_rules! builtins {
    ($($number:literal $variant:ident $form:ident $name:literal $parameters:literal $implementation:path;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Builtin {
            $(#[doc = concat!("`", $name, "(", $parameters, ")`")] $variant,)*
        }

        wire_enum!(Builtin { $($number $variant),* });

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Builtin::$variant => $name,)*
                }
            }

            pub fn form(self) -> Form {
                match self {
                    $(Builtin::$variant => Form::$form,)*
                }
            }

            /// As in Python: `/` ends those given only by position, and `*` begins those given only by name.
            ///
            /// The code gets the named parameters in this order, then what `*rest` takes, or for `**rest` each name and
            /// its value.
            pub fn parameters(self) -> &'static str {
                match self {
                    $(Builtin::$variant => $parameters,)*
                }
            }

            #[inline]
            pub(crate) fn call(self, values: &[Option<&Value>], meter: &mut Meter) -> Fallible<Value> {
                let implementation: fn(&Arguments<'_>, &mut Meter) -> Fallible<Value> = match self {
                    $(Builtin::$variant => $implementation,)*
                };
                let result = implementation(&Arguments::new(self, values), meter)?;
                meter.check_nesting(&result, 0).map(|()| result)
            }
        }
    };
}

builtins! {
    1 Slice Syntax "slice" "value, start, stop, step, /" subscript::slice;
    2 Repr Syntax "repr" "value, /" print::repr;
    3 Format Syntax "format" "value, spec, /" format::format;

    10 Len Function "len" "value, /" collection::len;
    11 Str Function "str" "object=''" print::str;
    12 Int Function "int" "value=0, /, base=10" number::int;
    13 Float Function "float" "value=0, /" number::float;
    14 Bool Function "bool" "value=False, /" collection::bool;
    15 List Function "list" "items=[], /" collection::list;
    16 Dict Function "dict" "pairs=[], /, **named" collection::dict;
    17 Abs Function "abs" "number, /" number::abs;
    18 Round Function "round" "number, ndigits=None" number::round;
    19 Min Function "min" "items, /, *more, key=None, default=..." sort::min;
    20 Max Function "max" "items, /, *more, key=None, default=..." sort::max;
    21 Sum Function "sum" "items, /, start=0" number::sum;
    22 Any Function "any" "items, /" collection::any;
    23 All Function "all" "items, /" collection::all;
    24 Sorted Function "sorted" "items, /, *, key=None, reverse=False" sort::sorted;
    25 Reversed Function "reversed" "items, /" collection::reversed;
    26 Range Function "range" "start_or_stop, stop=..., step=1, /" collection::range;
    27 Enumerate Function "enumerate" "iterable, start=0" collection::enumerate;
    28 Zip Function "zip" "*lists, strict=False" collection::zip;
    29 JsonDumps Function "json.dumps" "obj, *, indent=None, sort_keys=False, ensure_ascii=True, separators=None"
        print::dumps;
    30 JsonLoads Function "json.loads" "s" collection::loads;

    60 Lower Method "lower" "" text::lower;
    61 Upper Method "upper" "" text::upper;
    62 Title Method "title" "" text::title;
    63 Strip Method "strip" "chars=None, /" text::strip;
    64 LeftStrip Method "lstrip" "chars=None, /" text::strip;
    65 RightStrip Method "rstrip" "chars=None, /" text::strip;
    66 Split Method "split" "sep=None, maxsplit=-1" text::split;
    67 SplitLines Method "splitlines" "keepends=False" text::splitlines;
    68 Join Method "join" "items, /" text::join;
    69 Replace Method "replace" "old, new, count=-1, /" text::replace;
    70 IsDigit Method "isdigit" "" text::isdigit;
    71 StartsWith Method "startswith" "prefix, start=None, end=None, /" search::has_affix;
    72 EndsWith Method "endswith" "suffix, start=None, end=None, /" search::has_affix;
    73 Find Method "find" "part, start=None, end=None, /" search::find;
    74 Count Method "count" "value, start=None, end=None, /" search::count;
    75 Index Method "index" "value, start=0, end=..., /" search::index;

    100 Get Method "get" "key, default=None, /" collection::get;
    101 Keys Method "keys" "" collection::keys;
    102 Values Method "values" "" collection::values;
    103 Items Method "items" "" collection::items;
}

static NONE: Value = Value::NULL;

pub(super) struct Arguments<'a> {
    pub builtin: Builtin,
    values: &'a [Option<&'a Value>],
}

impl<'a> Arguments<'a> {
    #[inline]
    pub fn new(builtin: Builtin, values: &'a [Option<&'a Value>]) -> Self {
        Arguments { builtin, values }
    }

    #[inline]
    pub fn given(&self, at: usize) -> Option<&'a Value> {
        self.values.get(at).copied().flatten()
    }

    /// Null if it was left out.
    #[inline]
    pub fn value(&self, at: usize) -> &'a Value {
        self.given(at).unwrap_or(&NONE)
    }

    /// For a parameter to which `None` means the same as leaving it out.
    #[inline]
    pub fn optional(&self, at: usize) -> Option<&'a Value> {
        self.given(at).filter(|value| !value.is_null())
    }

    /// The arguments after the first `named`.
    pub fn rest(&self, named: usize) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.values.iter().skip(named).flatten().copied()
    }

    #[inline]
    pub fn text(&self, at: usize) -> Fallible<&'a str> {
        self.value(at).as_str().ok_or_else(|| self.wrong_type("text", self.value(at)))
    }

    #[inline]
    pub fn optional_text(&self, at: usize) -> Fallible<Option<&'a str>> {
        self.optional(at).map(|_| self.text(at)).transpose()
    }

    #[inline]
    pub fn integer(&self, at: usize) -> Fallible<i64> {
        match Number::of(self.value(at)) {
            Some(Number::Integer(number)) => Ok(number),
            _ if self.value(at).as_big_integer().is_some() => Err(inexact_error(self.value(at))),
            _ => Err(self.wrong_type("an integer", self.value(at))),
        }
    }

    #[inline]
    pub fn integer_or(&self, at: usize, default: i64) -> Fallible<i64> {
        self.given(at).map_or(Ok(default), |_| self.integer(at))
    }

    /// A position or a number of places. One beyond 64 bits has the same effect as the nearest that is not.
    #[inline]
    pub fn position_or(&self, at: usize, default: i64) -> Fallible<i64> {
        match self.value(at).big_integer() {
            Some(integer) => Ok(if integer.is_negative() { i64::MIN } else { i64::MAX }),
            None => self.integer_or(at, default),
        }
    }

    /// As [`position_or`](Self::position_or), for a parameter that may be `None`.
    #[inline]
    pub fn optional_integer(&self, at: usize) -> Fallible<Option<i64>> {
        self.optional(at).map(|_| self.position_or(at, 0)).transpose()
    }

    /// The subject of a method of text.
    #[inline]
    pub fn receiver_text(&self) -> Fallible<&'a str> {
        self.value(0).as_str().ok_or_else(|| self.no_such_method())
    }

    /// The subject of a method of objects.
    #[inline]
    pub fn receiver_object(&self) -> Fallible<&'a Object> {
        self.value(0).as_object().ok_or_else(|| self.no_such_method())
    }

    #[cold]
    pub fn wrong_type(&self, wanted: &str, found: &Value) -> Fault {
        match self.builtin {
            Builtin::Slice => fault!(Type, "a slice needs {wanted}, not '{}'", type_name(found)),
            builtin => fault!(Type, "{}() needs {wanted}, not '{}'", builtin.name(), type_name(found)),
        }
    }

    #[cold]
    fn no_such_method(&self) -> Fault {
        fault!(Attribute, "'{}' object has no method {}()", type_name(self.value(0)), self.builtin.name())
    }
}
