description: The functions of `date`.
cases:
  - name: adding keeps the offset, and the form of a plain date
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{ date.add('2026-03-09T23:30:00.25+05:30', days=1, minutes=45) }"
              - "{ date.add('2026-03-09T14:05:00+00:00', hours=-1.5) }"
              - "{ date.add('2026-03-09 14:05', seconds=0.1) }"
              - "{ date.add('2026-03-09', weeks=-2) }"
              - "{ date.add('2026-03-09', hours=24) }"
              - "{ date.add('2026-03-09', days=0.5) }"
              - "{ date.add('2026-01-31', months=1) }"
              - "{ date.add('2024-02-29', years=1, days=1) }"
              - "{ date.add('9999-12-31T23:59:58Z', seconds=1) }"
    expect:
      findings: []
      result:
        - "2026-03-11T00:15:00.25+05:30"
        - "2026-03-09T12:35:00+00:00"
        - "2026-03-09T14:05:00.1Z"
        - "2026-02-23"
        - "2026-03-10T00:00:00Z"
        - "2026-03-09T12:00:00Z"
        - "2026-02-28"
        - "2025-03-01"
        - "9999-12-31T23:59:59Z"

  - name: the functions take the current time, and a date with no offset takes the run's
    now: "2026-03-09T14:05:00+02:00"
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{ date.add(current_datetime, hours=12) }"
              - "{ date.add(current_date, days=30) }"
              - "{ str(date.diff(current_datetime, '2026-03-09T12:00:00Z')) }"
              - "{ date.diff(current_date, current_datetime) }"
              - "{ date.diff('2026-03-09T00:00:00.5Z', '2026-03-08') }"
              - "{ date.parse(current_timestamp[:-3], '%s') }"
              - "{ date.add(current_date, hours=9) }"
              - "{ [date.diff(current_datetime, b) for b in ['2026-03-09T14:05', date.parse('2026-03-09T14:05')]] }"
              - "{ date.format('2026-03-09 14:05', '%H:%M%z') }"
              - "{ date.parse('9/3/2026 14:05', '%d/%m/%Y %H:%M') }"
              - "{ [date.parse('2026-03-09 14:05Z', '%Y-%m-%d %H:%M' + zone) for zone in ['%z', 'Z']] }"
              - "{ date.parse('2026-03-09 14:05 GMT', '%Y-%m-%d %H:%M %Z') }"
    expect:
      result:
        - "2026-03-10T02:05:00+02:00"
        - "2026-04-08"
        - "300"
        - -50700
        - 93600.5
        - "2026-03-09T14:05:00+02:00"
        - "2026-03-09T09:00:00+02:00"
        - [0, 0]
        - "14:05+0200"
        - "2026-03-09T14:05:00+02:00"
        - ["2026-03-09T14:05:00Z", "2026-03-09T14:05:00Z"]
        - "2026-03-09T14:05:00Z"

  - name: formatting and parsing use strftime codes
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{ date.format('2026-03-09T14:05:00.5+02:00', '%A %-d %B %Y, %I:%M %p %z %Z %f %%f') }"
              - "{ date.format('2026-03-09', '%d/%m/%y %H:%M %x') }"
              - "{ date.parse('9/3/2026', '%d/%m/%Y') }"
              - "{ date.parse('March 2026', '%B %Y') }"
              - "{ date.parse('9 mar 2026 2:05 PM', '%d %b %Y %I:%M %p') }"
              - "{ [date.parse('2026-03-09 14:05' + offset, '%Y-%m-%d %H:%M%z') for offset in ['-0330', '+02:00', 'Z']] }"
              - "{ date.parse('2026-03-09 14:05') }"
              - "{ date.parse('Mon, 09 Mar 2026 14:05:00 GMT', '%a, %d %b %Y %H:%M:%S %Z') }"
              - "{ [date.parse('1/2/26', '%d/%m/%y'), date.parse('1/2/0026', '%d/%m/%Y'), date.parse('20260201', '%Y%m%d')] }"
              - "{ [date.parse('2026 12:30', '%Y %I:%M'), date.parse('2026 12:30 PM', '%Y %I:%M %p')] }"
    expect:
      result:
        - "Monday 9 March 2026, 02:05 PM +0200 UTC+02:00 500000 %f"
        - "09/03/26 00:00 03/09/26"
        - "2026-03-09"
        - "2026-03-01"
        - "2026-03-09T14:05:00Z"
        - ["2026-03-09T14:05:00-03:30", "2026-03-09T14:05:00+02:00", "2026-03-09T14:05:00Z"]
        - "2026-03-09T14:05:00Z"
        - "2026-03-09T14:05:00Z"
        - ["2026-02-01", "0026-02-01", "2026-02-01"]
        - ["2026-01-01T00:30:00Z", "2026-01-01T12:30:00Z"]

  - name: bad dates and amounts raise errors
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, input: [{name: text}, {name: days}, {name: format, defaultValue: null}], next: done}
          done:
            type: end
            return: "{ date.parse(dictionary.text, dictionary.format) if dictionary.get('format') else date.add(dictionary.text, days=dictionary.days) }"
    turns:
      - {input: {text: 9/3/2026, days: 1}, expect: {error: {type: ValueError, message: {$contains: date.parse}}}}
      - {input: {text: "2026-02-30", days: 1}, expect: {error: {type: ValueError}}}
      - {input: {text: "2026-03-09", days: "1"}, expect: {error: {type: TypeError}}}
      - {input: {text: "9999-12-31", days: 1}, expect: {error: {type: OverflowError}}}
      - {input: {text: "0000-01-01", days: -1}, expect: {error: {type: OverflowError}}}
      - {input: {text: "2026-03-09", days: 1.0e+300}, expect: {error: {type: OverflowError}}}
      - {input: {text: "2026-03-09", days: -9223372036854775808}, expect: {error: {type: OverflowError}}}
      - {input: {text: 31/02/2026, format: "%d/%m/%Y"}, expect: {error: {type: ValueError}}}
      - {input: {text: 1/2/26, format: "%d/%m/%Y"}, expect: {error: {type: ValueError, message: {$contains: 4 digits}}}}
      - {input: {text: 26-02-01, format: "%F"}, expect: {error: {type: ValueError}}}
      - {input: {text: 1/2/6, format: "%d/%m/%y"}, expect: {error: {type: ValueError}}}
      - {input: {text: 9 March, format: "%d %B"}, expect: {error: {type: ValueError, message: {$contains: year}}}}

  - name: the checker knows the arguments and the results
    files:
      App.flow.yaml: |
        nodes:
          main: {type: start, label: Main, next: done}
          done:
            type: end
            return:
              - "{ date.add(current_date, day=1) }"
              - "{ date.add(current_date, days=current_day) }"
              - "{ date.diff(current_date, '9 March') }"
              - "{ date.format(current_date, '%J') }"
              - "{ date.add(current_date, days=1) - 1 }"
              - "{ date.today() }"
    expect:
      findings:
        - argument-mismatch
        - type-mismatch
        - invalid-value
        - invalid-value
        - type-mismatch
        - {code: unset-variable, help: {$contains: current_date}}
