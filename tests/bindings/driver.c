// Makes the calls that it reads from stdin, one on a line, and prints the code and result of each.
#define _POSIX_C_SOURCE 200809L
#include <flowc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FlowcHandle program, run;

static FlowcCode load(const char *path) {
    static uint8_t bytes[1 << 22];
    FILE *file = fopen(path, "rb");
    size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    flowc_free(program);
    return flowc_load(bytes, length, &program);
}

// Replaces the run with its restored snapshot.
static FlowcCode reload(void) {
    const uint8_t *bytes;
    size_t length;
    FlowcHandle old = run;
    FlowcCode code = flowc_snapshot(old, &bytes, &length);
    if (code == FLOWC_OK) code = flowc_restore(program, bytes, length, "{}", &run);
    return code == FLOWC_OK ? flowc_free(old) : code;
}

static FlowcCode call(const char *name, char *argument, const char **json) {
    if (!strcmp(name, "load")) return load(argument);
    if (!strcmp(name, "start")) return flowc_free(run), flowc_start(program, argument, &run);
    if (!strcmp(name, "events")) return flowc_events(run, json);
    if (!strcmp(name, "outcome")) return flowc_outcome(run, json);
    if (!strcmp(name, "conversation")) return flowc_conversation(run, json);
    if (!strcmp(name, "script")) return flowc_script(run, argument, json);
    if (!strcmp(name, "reload")) return reload();
    if (!strcmp(name, "answer")) {
        const char *id = strtok(argument, " ");
        return flowc_answer(run, id, strtok(NULL, "\n"));
    }
    FlowcStatus status;
    FlowcCode code = flowc_advance(run, 10000, &status);
    *json = status == FLOWC_FINISHED ? "\"finished\"" : status == FLOWC_WAITING ? "\"waiting\"" : "\"paused\"";
    return code;
}

int main(void) {
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, stdin) > 0) {
        const char *name = strtok(line, " \n"), *json = "null";
        FlowcCode code = call(name, strtok(NULL, "\n"), &json);
        printf("%d %s\n", code, code == FLOWC_OK ? json : flowc_error());
        fflush(stdout);
    }
    free(line);
    flowc_free(run);
    flowc_free(program);
}
