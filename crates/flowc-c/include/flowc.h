// The flowc VM: loads a .flowb file and runs it. It hands each model, tool or other request to you, as JSON.
//
// - Every function but flowc_error and flowc_version returns FLOWC_OK or an error code. On an error, it sets its results to 0 or NULL.
// - A null pointer, and a handle that is 0, freed or of the other kind, is FLOWC_ERROR_ARGUMENT. What cannot be checked
//   is left to you: a pointer that is not null must be valid for its length, and a text must end in a NUL.
// - Text is UTF-8. What you pass in is not kept.
// - What a function gives back belongs to the run. It lasts until that function is next called on the run, or the run is freed.
// - Any thread may call any function. Calls on one run take turns.

#ifndef FLOWC_H
#define FLOWC_H

// Made by cbindgen. To renew it: FLOWC_UPDATE=1 cargo test -p flowc-c

#include <stddef.h>
#include <stdint.h>

// What a call came to. A flow that fails is no error, but a finished run. Later releases may add codes.
enum FlowcCode
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It worked.
  FLOWC_OK = 0,
  // A pointer is null, a handle is wrong, or JSON is malformed or has the wrong shape.
  FLOWC_ERROR_ARGUMENT = 1,
  // The bytes are not a program, or not a snapshot of this program.
  FLOWC_ERROR_LOAD = 2,
  // The program has no such entry or variable, or cannot take this input.
  FLOWC_ERROR_START = 3,
  // The request is not open, or the run has not finished.
  FLOWC_ERROR_STATE = 4,
  // The JSON would exceed 256 MiB. If it is that of events, the run has now failed with a LimitError.
  FLOWC_ERROR_LIMIT = 5,
  // A fault in flowc. The run that it happened in can only be freed.
  FLOWC_ERROR_INTERNAL = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FlowcCode FlowcCode;
#else
typedef int32_t FlowcCode;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Where flowc_advance stopped.
enum FlowcStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The run is over, done or failed.
  FLOWC_FINISHED = 1,
  // Nothing can happen until a request is answered.
  FLOWC_WAITING = 2,
  // It has used its steps, or has many events to hand over. Advance it again.
  FLOWC_PAUSED = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum FlowcStatus FlowcStatus;
#else
typedef int32_t FlowcStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A program or a run. It is never 0, and never used a second time.
typedef uint64_t FlowcHandle;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Loads and verifies the bytes of a .flowb file.
FlowcCode flowc_load(const uint8_t *bytes, size_t length, FlowcHandle *program);

// Begins a run. Nothing happens until flowc_advance.
//
// `options` is a JSON object with any of: entry, input, vars, message, attachments, conversation, limits, trace, runId,
// sessionId, requestId, nowMs (Unix time) and utcOffsetMinutes. `attachments` lists files, each {name, mediaType, data}
// with its data in base64. By default the run has a unique id, and the present time in UTC.
FlowcCode flowc_start(FlowcHandle program, const char *options, FlowcHandle *run);

// Runs until the flow has finished or can only wait. Unless `steps` is 0, it also pauses after about that many.
FlowcCode flowc_advance(FlowcHandle run, uint64_t steps, FlowcStatus *status);

// Takes what has happened since the last call, as a JSON array. Each event is reported once, and is one of:
//
//     {"event": "request", id, kind, flow, node, branch, attempt, key, payload}
//     {"event": "cancel", id}
//     {"event": "output", text}
//     {"event": "toolError", flow, node, branch, tool, error}
//     {"event": "node", flow, node, type, branch}, with the option trace
//
// The option trace also adds the other trace events of spec/reference/events.md. Skip events that you do not know.
FlowcCode flowc_events(FlowcHandle run, const char **json);

// Answers the request with this id, as in {"result": 4} or {"error": "busy"}. It takes effect in the next flowc_advance.
// The manual's page on the protocol lists an answer's fields.
FlowcCode flowc_answer(FlowcHandle run,
                       const char *id,
                       const char *answer);

// How a finished run ended: the JSON object that `flowc run` prints.
FlowcCode flowc_outcome(FlowcHandle run, const char **json);

// What a finished run leaves for the next of its conversation, which takes it as the option `conversation`.
FlowcCode flowc_conversation(FlowcHandle run, const char **json);

// The source of a module that a script request names or that such a module imports, as a JSON string.
FlowcCode flowc_script(FlowcHandle run, const char *module, const char **json);

// The whole state of a run, at any point, but for events that have not been taken. The deadlines of its timers are yours
// to keep.
FlowcCode flowc_snapshot(FlowcHandle run,
                         const uint8_t **bytes,
                         size_t *length);

// Continues from a snapshot of a run of the same program. Its first events are the requests that were open.
//
// `options` is a JSON object that may have `limits`. The run keeps those that it does not name.
FlowcCode flowc_restore(FlowcHandle program,
                        const uint8_t *bytes,
                        size_t length,
                        const char *options,
                        FlowcHandle *run);

// Frees a program or a run. A run may outlive the handle of its program.
FlowcCode flowc_free(FlowcHandle handle);

// The message of this thread's latest error, or "". It lasts until the thread's next error.
const char *flowc_error(void);

// The library's version, such as "0.1.0".
const char *flowc_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FLOWC_H */
