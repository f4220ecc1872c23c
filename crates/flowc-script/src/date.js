// Makes `Date` use the run's clock and time zone, and gives the constructor that scripts see.
//
// Each local operation is the UTC operation on a date that is shifted by the zone's offset at that moment.
(BuiltinDate, now, offsetMinutesAt) => {
  const DAY = 86400000;
  const offsetAt = (time) => offsetMinutesAt(time) * 60000;
  // As in ECMAScript, a local time that occurs twice, or never, is read with the offset from before the change.
  const fromLocal = (local) => {
    const offsets = [offsetAt(local - DAY), offsetAt(local + DAY)];
    return local - (offsets.find((offset) => offsetAt(local - offset) === offset) ?? offsets[0]);
  };
  const { prototype, parse: builtinParse, UTC } = BuiltinDate;
  const { getTime, setTime, toUTCString } = prototype;
  const shifted = (date) => new BuiltinDate(getTime.call(date) + offsetAt(getTime.call(date)));
  const twoDigits = (number) => String(number).padStart(2, "0");

  for (const part of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    const [get, set] = [prototype[`getUTC${part}`], prototype[`setUTC${part}`]];
    prototype[`get${part}`] = function () {
      return get.call(shifted(this));
    };
    if (set === undefined) continue;
    prototype[`set${part}`] = function (...values) {
      return setTime.call(this, fromLocal(set.apply(shifted(this), values)));
    };
  }

  const { getFullYear, setFullYear } = prototype;
  Object.assign(prototype, {
    getYear() {
      return getFullYear.call(this) - 1900;
    },
    setYear(year) {
      const whole = Math.trunc(year);
      return setFullYear.call(this, whole >= 0 && whole < 100 ? 1900 + whole : whole);
    },
    getTimezoneOffset() {
      return Number.isNaN(getTime.call(this)) ? NaN : 0 - offsetMinutesAt(getTime.call(this));
    },
  });

  // The layouts are QuickJS's own.
  const zoneText = (minutes) => {
    const size = Math.abs(minutes);
    return `GMT${minutes < 0 ? "-" : "+"}${twoDigits(Math.trunc(size / 60))}${twoDigits(size % 60)}`;
  };
  const dateText = ({ weekday, month, day, year }) => `${weekday} ${month} ${day} ${year}`;
  const timeText = ({ time, offset }) => `${time} ${zoneText(offset)}`;
  const localeDate = ({ local, day, year }) => `${twoDigits(local.getUTCMonth() + 1)}/${day}/${year}`;
  const localeTime = ({ local, time }) => {
    const hours = local.getUTCHours();
    return `${twoDigits(hours % 12 || 12)}${time.slice(2)} ${hours < 12 ? "AM" : "PM"}`;
  };
  const layouts = {
    toString: (parts) => `${dateText(parts)} ${timeText(parts)}`,
    toDateString: dateText,
    toTimeString: timeText,
    toLocaleString: (parts) => `${localeDate(parts)}, ${localeTime(parts)}`,
    toLocaleDateString: localeDate,
    toLocaleTimeString: localeTime,
  };
  for (const [name, layout] of Object.entries(layouts)) {
    prototype[name] = function () {
      const local = shifted(this);
      if (Number.isNaN(getTime.call(local))) return "Invalid Date";
      const [weekday, day, month, year, time] = toUTCString.call(local).split(/,? /);
      return layout({ local, weekday, day, month, year, time, offset: offsetMinutesAt(getTime.call(this)) });
    };
  }

  const ISO_FORMAT = /^(?:[+-]\d{6}|\d{4})(?:-(?!00)\d\d){0,2}(?:(T[\d:.,]+)|T.*|Z|[+-]\d\d:?\d\d)?$/;
  function parse(value) {
    const text = `${value}`;
    const [isIso, timeWithoutZone] = ISO_FORMAT.exec(text) ?? [];
    if (timeWithoutZone) return fromLocal(builtinParse(`${text}Z`));
    // An ISO date with no time is in UTC.
    if (isIso) return builtinParse(text);
    // In the other formats the last zone counts, so a zone in front makes a difference only if the text names none.
    const time = builtinParse(`UTC ${text}`);
    return time === builtinParse(`EST ${text}`) ? time : fromLocal(time);
  }

  // The conversion that the constructor applies to a single argument before it looks at its type.
  function toPrimitive(value) {
    if (Object(value) !== value || value instanceof BuiltinDate) return value;
    if (value[Symbol.toPrimitive]) return value[Symbol.toPrimitive]("default");
    const primitive = value.valueOf();
    return Object(primitive) === primitive ? value.toString() : primitive;
  }

  function timeOf(values) {
    if (values.length === 0) return now();
    if (values.length > 1) return fromLocal(UTC(...values));
    const value = toPrimitive(values[0]);
    return typeof value === "string" ? parse(value) : value;
  }

  Object.assign(BuiltinDate, { now, parse });
  prototype.constructor = new Proxy(BuiltinDate, {
    apply: () => new BuiltinDate(now()).toString(),
    construct: (_, values, subclass) => Reflect.construct(BuiltinDate, [timeOf(values)], subclass),
  });
  return prototype.constructor;
};
