description: A script has the run's clock and UTC offset, and no locale is silently ignored.
files:
  App.flow.yaml: |
    nodes:
      main: {type: start, label: Main, next: run}
      run: {type: script, file: run.js, next: done}
      done: {type: end, return: "{{ result }}"}
cases:
  - name: the time is the run's
    files:
      run.js: |
        import { getTimestamp } from "system/tools";
        export const exec = () => [Date.now(), getTimestamp(), new Date(), Date(), new (new Date(0).constructor)()];
    now: 2026-03-10T08:30:00+09:00
    expect:
      result: [1773099000000, 1773099000000, "2026-03-09T23:30:00.000Z", "Tue Mar 10 2026 08:30:00 GMT+0900", "2026-03-09T23:30:00.000Z"]

  - name: a loop that waits for a later time ends
    files:
      run.js: |
        export function exec() {
          const start = Date.now();
          while (Date.now() < start + 200);
          return Date.now() - start;
        }
    expect:
      result: 200

  - name: local parts and text are in the run's offset
    files:
      run.js: |
        export const exec = () => [
          ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Year", "TimezoneOffset"].map((part) => new Date()[`get${part}`]()),
          `${new Date()}`,
          new Date().toDateString(),
          new Date().toTimeString(),
          new Date().toLocaleString(),
          [new Date()].toLocaleString(),
          new Date().toUTCString(),
          String(new Date(NaN)),
        ];
    now: 2025-12-31T22:15:00-03:30
    expect:
      result:
        - [2025, 11, 31, 3, 22, 15, 125, 210]
        - "Wed Dec 31 2025 22:15:00 GMT-0330"
        - "Wed Dec 31 2025"
        - "22:15:00 GMT-0330"
        - "12/31/2025, 10:15:00 PM"
        - "12/31/2025, 10:15:00 PM"
        - "Thu, 01 Jan 2026 01:45:00 GMT"
        - "Invalid Date"

  - name: dates are made, changed and parsed in the run's offset
    files:
      run.js: |
        export const exec = () => [
          new Date(2026, 0, 1),
          new Date(new Date().setHours(0, 0)),
          new Date(new Date().setDate(1)),
          new Date(new Date(NaN).setFullYear(2026)),
          new Date("2026-01-01T00:00"),
          new Date(Date.parse("2026-01-01 00:00")),
          new Date(["Jan 1, 2026"]),
          new Date("2026-01-01"),
          new Date("2026-01-01T00:00+01:00"),
          new Date("Jan 1, 2026 00:00 EST"),
          new Date(String(new Date())),
          new Date("soon"),
          new (class extends Date {})() instanceof Date,
        ];
    now: 2026-03-10T08:30:00+09:00
    expect:
      result:
        - "2025-12-31T15:00:00.000Z"
        - "2026-03-09T15:00:00.000Z"
        - "2026-02-28T23:30:00.000Z"
        - "2025-12-31T15:00:00.000Z"
        - "2025-12-31T15:00:00.000Z"
        - "2025-12-31T15:00:00.000Z"
        - "2025-12-31T15:00:00.000Z"
        - "2026-01-01T00:00:00.000Z"
        - "2025-12-31T23:00:00.000Z"
        - "2026-01-01T05:00:00.000Z"
        - "2026-03-09T23:30:00.000Z"
        - null
        - true

  - name: a time zone option is an error
    files:
      run.js: |
        export const exec = () => new Date().toLocaleString("en-US", { timeZone: "Asia/Tokyo" });
    expect:
      error:
        type: ScriptError
        message: "run.js:1: RangeError: toLocaleString() cannot take a locale or options such as timeZone, because scripts have no locale or time zone data"

  - name: every method that takes a locale refuses one, and works without
    files:
      run.js: |
        const calls = [
          (...options) => new Date(0).toLocaleDateString(...options),
          (...options) => new Date(0).toLocaleTimeString(...options),
          (...options) => (1.5).toLocaleString(...options),
          (...options) => 7n.toLocaleString(...options),
          (...options) => [1, 2].toLocaleString(...options),
          (...options) => new Int8Array(2).toLocaleString(...options),
          (...options) => "a".localeCompare("b", ...options),
          (...options) => "i".toLocaleUpperCase(...options),
          (...options) => "I".toLocaleLowerCase(...options),
        ];
        const refuses = (call, ...options) => {
          try { call(...options); } catch (error) { return error instanceof RangeError; }
        };
        export const exec = () => [
          calls.every((call) => refuses(call, "tr") && refuses(call, undefined, { numeric: true })),
          calls.map((call) => call()),
        ];
    expect:
      result: [true, ["01/01/1970", "12:00:00 AM", "1.5", "7", "1,2", "0,0", -1, I, i]]

  - name: Intl is missing, and the error says why
    files:
      run.js: |
        export const exec = () => typeof Intl === "undefined" && new Intl.NumberFormat("de");
    expect:
      error: {type: ScriptError, message: "run.js:1: ReferenceError: Intl is not defined, because scripts have no locale or time zone data"}
