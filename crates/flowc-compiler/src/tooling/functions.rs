//! The descriptions of the builtin functions, which hover and completion show.

use flowc_vm::bytecode::Builtin;

/// Returns a description of a function in Markdown. A method has none.
pub(super) fn description(builtin: Builtin) -> &'static str {
    use Builtin::*;
    match builtin {
        Len => "The number of characters, elements or keys.",
        Str => "The value as text, as Python prints it.",
        Int => "Converts text or a number to an integer.",
        Float => "Converts text or a number to a float.",
        Bool => "Whether the value counts as true.",
        List => "The elements of a list, the characters of a text or the keys of an object.",
        Dict => "Makes an object from pairs, or a copy of an object with some keys changed.",
        Abs => "The number without its sign.",
        Round => "Rounds a number. A half goes to the even neighbour.",
        Min => "The least item. `key` may be a lambda.",
        Max => "The greatest item. `key` may be a lambda.",
        Sum => "Adds the items.",
        Any => "Whether some item is true.",
        All => "Whether every item is true.",
        Sorted => "The items in order. Equal items keep their order. `key` may be a lambda.",
        Reversed => "The items from last to first.",
        Range => "The integers from a start up to a stop, which is not included.",
        Enumerate => "Pairs each item with its position.",
        Zip => "Groups the items that have the same position in several lists.",
        JsonDumps => "The value as JSON text.",
        JsonLoads => "Parses JSON text.",
        ReSearch => "The first match, as a list of the whole match and its groups, or `None`.",
        ReFullMatch => "A match of the whole text, as a list of the text and its groups, or `None`.",
        ReFindAll => "A list of all matches, or of their groups if the pattern has any.",
        ReSub => "Replaces each match. The replacement may refer to a group by its number or its name.",
        ReSplit => "Splits the text at each match, and keeps the pattern's groups between the parts.",
        ReEscape => "A pattern that matches exactly this text.",
        DateAdd => "Moves an RFC 3339 date, and keeps its offset. A negative amount goes back.",
        DateDiff => "The seconds from `b` to `a`, which are RFC 3339 dates.",
        DateFormat => "Writes an RFC 3339 date with strftime codes, such as `%d/%m/%Y`.",
        DateParse => "Reads text with strftime codes, and gives an RFC 3339 date.",
        _ => "",
    }
}
