// Every function with every argument wrong, and from several threads. It runs beside shop.flowb.
#include <flowc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, flowc_error()), exit(1)))
#define OK(call) EXPECT((call) == FLOWC_OK)
#define FAILS(code, words, call) EXPECT((call) == FLOWC_ERROR_##code && strstr(flowc_error(), words))

static const char *TEA = "{\"input\": {\"sku\": \"tea\"}}";
static FlowcHandle program;

static void *quote(void *unused) {
    for (int round = 0; round < 20; round++) {
        FlowcHandle run;
        FlowcStatus status;
        const char *json;
        OK(flowc_start(program, TEA, &run));
        OK(flowc_advance(run, 0, &status));
        FAILS(STATE, "request 2", flowc_answer(run, "2", "{\"result\": 4}"));
        OK(flowc_answer(run, "1", "{\"result\": 4}"));
        OK(flowc_advance(run, 0, &status));
        OK(flowc_outcome(run, &json));
        EXPECT(strstr(json, "tea costs 4 EUR"));
        OK(flowc_free(run));
    }
    return unused;
}

int main(void) {
    static uint8_t bytes[1 << 16];
    FILE *file = fopen("shop.flowb", "rb");
    size_t length = fread(bytes, 1, sizeof bytes, file), size;
    fclose(file);
    FlowcHandle run, other = 7, freed;
    FlowcStatus status;
    const char *json, *events;
    const uint8_t *snapshot;
    EXPECT(strcmp(flowc_error(), "") == 0);

    FAILS(ARGUMENT, "`bytes`", flowc_load(NULL, length, &other));
    EXPECT(other == 0);
    FAILS(ARGUMENT, "`length`", flowc_load(bytes, (size_t)-1, &other));
    FAILS(ARGUMENT, "`program`", flowc_load(bytes, length, NULL));
    for (size_t part = 0; part < length; part += 7) FAILS(LOAD, "", flowc_load(bytes, part, &other));
    OK(flowc_load(bytes, length, &program));

    FAILS(ARGUMENT, "`options`", flowc_start(program, NULL, &other));
    FAILS(ARGUMENT, "`run`", flowc_start(program, "{}", NULL));
    FAILS(ARGUMENT, "not valid JSON", flowc_start(program, "{", &other));
    FAILS(ARGUMENT, "UTF-8", flowc_start(program, "\"\xff\"", &other));
    FAILS(ARGUMENT, "JSON object", flowc_start(program, "[]", &other));
    FAILS(ARGUMENT, "`sku` is not an option", flowc_start(program, "{\"sku\": 1}", &other));
    FAILS(ARGUMENT, "`a\\0` is not an option", flowc_start(program, "{\"a\\u0000\": 1}", &other));
    FAILS(ARGUMENT, "`input` must be an object", flowc_start(program, "{\"input\": 1}", &other));
    FAILS(ARGUMENT, "`steps`", flowc_start(program, "{\"limits\": {\"steps\": -1}}", &other));
    FAILS(ARGUMENT, "range", flowc_start(program, "{\"utcOffsetMinutes\": 99999}", &other));
    FAILS(START, "start time", flowc_start(program, "{\"nowMs\": 9000000000000000000}", &other));
    FAILS(START, "Shop-Quote", flowc_start(program, "{\"entry\": \"Shop\"}", &other));
    FAILS(START, "variable", flowc_start(program, "{\"vars\": {\"x\": 1}}", &other));
    OK(flowc_start(program, TEA, &freed));
    OK(flowc_free(freed));
    OK(flowc_start(program, TEA, &run));

    FAILS(STATE, "not finished", flowc_outcome(run, &json));
    EXPECT(json == NULL);
    FAILS(STATE, "not finished", flowc_conversation(run, &json));
    FAILS(ARGUMENT, "`status`", flowc_advance(run, 0, NULL));
    OK(flowc_advance(run, 0, &status));
    EXPECT(status == FLOWC_WAITING);
    FAILS(ARGUMENT, "handle", flowc_advance(0, 0, &status));
    EXPECT(status != FLOWC_FINISHED && status != FLOWC_WAITING && status != FLOWC_PAUSED);
    EXPECT(strchr(flowc_version(), '.'));
    FAILS(ARGUMENT, "`module`", flowc_script(run, NULL, &json));
    FAILS(ARGUMENT, "no module", flowc_script(run, "a.js", &json));
    FAILS(ARGUMENT, "`json`", flowc_events(run, NULL));
    FAILS(ARGUMENT, "`json`", flowc_outcome(run, NULL));
    FAILS(ARGUMENT, "`json`", flowc_conversation(run, NULL));
    OK(flowc_events(run, &events));
    FAILS(ARGUMENT, "`id`", flowc_answer(run, NULL, "{\"result\": 4}"));
    FAILS(ARGUMENT, "`answer`", flowc_answer(run, "1", NULL));
    FAILS(ARGUMENT, "not the id", flowc_answer(run, "one", "{\"result\": 4}"));
    FAILS(ARGUMENT, "an object", flowc_answer(run, "1", "4"));
    FAILS(ARGUMENT, "`bytes`", flowc_snapshot(run, NULL, &size));
    FAILS(ARGUMENT, "`length`", flowc_snapshot(run, &snapshot, NULL));
    OK(flowc_snapshot(run, &snapshot, &size));
    EXPECT(strstr(events, "look_up_price"));

    FAILS(ARGUMENT, "`bytes`", flowc_restore(program, NULL, size, "{}", &other));
    FAILS(ARGUMENT, "`options`", flowc_restore(program, snapshot, size, NULL, &other));
    FAILS(ARGUMENT, "`run`", flowc_restore(program, snapshot, size, "{}", NULL));
    FAILS(ARGUMENT, "`input` is not an option", flowc_restore(program, snapshot, size, TEA, &other));
    FAILS(LOAD, "snapshot", flowc_restore(program, bytes, length, "{}", &other));
    OK(flowc_restore(program, snapshot, size, "{\"limits\": {\"steps\": 1}}", &other));
    OK(flowc_answer(other, "1", "{\"result\": 4}"));
    OK(flowc_events(other, &json));
    EXPECT(strcmp(json, "[]") == 0);
    OK(flowc_advance(other, 0, &status));
    OK(flowc_outcome(other, &json));
    EXPECT(strstr(json, "step limit of 1"));
    OK(flowc_free(other));

    FlowcHandle not_runs[] = {0, 1, UINT64_MAX, freed, program}, not_programs[] = {0, 1, UINT64_MAX, freed, run};
    for (int each = 0; each < 5; each++) {
        FAILS(ARGUMENT, "handle", flowc_start(not_programs[each], "{}", &other));
        FAILS(ARGUMENT, "handle", flowc_restore(not_programs[each], snapshot, size, "{}", &other));
        FAILS(ARGUMENT, "handle", flowc_advance(not_runs[each], 0, &status));
        FAILS(ARGUMENT, "handle", flowc_events(not_runs[each], &json));
        FAILS(ARGUMENT, "handle", flowc_answer(not_runs[each], "1", "{\"result\": 4}"));
        FAILS(ARGUMENT, "handle", flowc_outcome(not_runs[each], &json));
        FAILS(ARGUMENT, "handle", flowc_conversation(not_runs[each], &json));
        FAILS(ARGUMENT, "handle", flowc_snapshot(not_runs[each], &(const uint8_t *){NULL}, &(size_t){0}));
        if (each < 4) FAILS(ARGUMENT, "handle", flowc_free(not_runs[each]));
    }

    pthread_t threads[4];
    for (int each = 0; each < 4; each++) EXPECT(pthread_create(&threads[each], NULL, quote, NULL) == 0);
    for (int each = 0; each < 4; each++) pthread_join(threads[each], NULL);

    OK(flowc_free(program));
    OK(flowc_answer(run, "1", "{\"error\": \"gone\"}"));
    FAILS(STATE, "request 1", flowc_answer(run, "1", "{\"result\": 4}"));
    OK(flowc_advance(run, 0, &status));
    OK(flowc_outcome(run, &json));
    EXPECT(strstr(json, "Sorry: gone"));
    OK(flowc_free(run));
}
