// A World that keeps a tally in the mount's state, written against the generated bindings alone.
//
// The bindings free whatever an export returns, so all of that is on the heap. An export frees its own arguments, and
// what an import has given it.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "insula.h"

typedef exports_insula_plugin_plugin_description_t description_t;
typedef insula_plugin_types_error_t failure_t;
typedef insula_plugin_types_tool_t tool_t;

static insula_string_t owned(const char *text) {
    insula_string_t string;
    insula_string_dup(&string, text);
    return string;
}

static insula_string_t borrowed(const char *text) {
    insula_string_t string;
    insula_string_set(&string, text);
    return string;
}

// The host's strings have a length and no terminator.
static bool equals(insula_string_t string, const char *text) {
    return string.len == strlen(text) && memcmp(string.ptr, text, string.len) == 0;
}

static bool load(uint64_t *tally, failure_t *failure) {
    insula_string_t key = borrowed("tally");
    insula_option_list_u8_t stored;
    if (!insula_plugin_state_get(&key, &stored, failure)) return false;
    *tally = 0;
    if (stored.is_some && stored.val.len == sizeof *tally) memcpy(tally, stored.val.ptr, sizeof *tally);
    insula_option_list_u8_free(&stored);
    return true;
}

static bool save(uint64_t tally, failure_t *failure) {
    insula_plugin_state_state_write_t write = {
        .key = borrowed("tally"),
        .value = {.is_some = true, .val = {(uint8_t *)&tally, sizeof tally}},
    };
    return insula_plugin_state_write(&(insula_plugin_state_list_state_write_t){&write, 1}, failure);
}

static tool_t tool(const char *name, const char *description) {
    return (tool_t){
        .name = owned(name),
        .description = owned(description),
        .parameters = owned("{\"type\": \"object\", \"properties\": {}}"),
    };
}

bool exports_insula_plugin_plugin_describe(description_t *description, failure_t *failure) {
    (void)failure;
    tool_t *tools = malloc(2 * sizeof *tools);
    if (!tools) abort();
    tools[0] = tool("tally_add", "Adds one to the tally.");
    tools[1] = tool("tally_reset", "Sets the tally to zero.");
    *description = (description_t){.tools = {tools, 2}};
    return true;
}

bool exports_insula_plugin_plugin_call(
    insula_plugin_types_tool_call_t *call, insula_plugin_types_tool_result_t *result, failure_t *failure
) {
    // The host calls only the tools that `describe` gave.
    bool adds = equals(call->name, "tally_add");
    insula_plugin_types_tool_call_free(call);

    uint64_t tally;
    if (!load(&tally, failure)) return false;
    tally = adds ? tally + 1 : 0;
    if (!save(tally, failure)) return false;

    char text[48];
    snprintf(text, sizeof text, "The tally is %" PRIu64 ".", tally);
    *result = (insula_plugin_types_tool_result_t){.text = owned(text)};
    return true;
}
