#include <cjson/cJSON.h>
#include <flowc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(FlowcCode code) {
    if (code != FLOWC_OK) {
        fprintf(stderr, "%s\n", flowc_error());
        exit(1);
    }
}

static const char *text(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
}

int main(void) {
    static uint8_t bytes[1 << 16];
    FILE *file = fopen("shop.flowb", "rb");
    if (!file) return perror("shop.flowb"), 1;
    size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    FlowcHandle program, run;
    FlowcStatus status;
    const char *json;
    check(flowc_load(bytes, length, &program));
    check(flowc_start(program, "{\"input\": {\"sku\": \"tea\"}}", &run));
    do {
        check(flowc_advance(run, 0, &status));
        check(flowc_events(run, &json));
        cJSON *events = cJSON_Parse(json), *event;
        cJSON_ArrayForEach(event, events) {
            // The only request of this flow is for its tool.
            if (strcmp(text(event, "event"), "request") == 0) check(flowc_answer(run, text(event, "id"), "{\"result\": 4}"));
        }
        cJSON_Delete(events);
    } while (status != FLOWC_FINISHED);
    check(flowc_outcome(run, &json));
    puts(json); // {"status":"done","result":"tea costs 4 EUR", …}
    check(flowc_free(run));
    check(flowc_free(program));
}
