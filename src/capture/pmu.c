/* Hardware counters as sysfs describes them. */
#include "events.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <glob.h>

static struct event_code code_of(const char *pmu)
{
    struct event_code code = {.type = (uint32_t)file_load_number(0, "%s/type", pmu)};
    AUTO_FREE char *cpus = mem_printf("%s/cpus", pmu);
    code.everywhere = !cpus_load(cpus, &code.cpus);
    return code;
}

/* Spreads a value over the bits that a format file names, as in "config:0-7,32-35". */
static bool apply_format(char *format, uint64_t value, struct event_code *code)
{
    char *bit_list = strchr(format, ':');
    cpu_set_t bits; /* the syntax is that of a list of CPUs */
    if (!bit_list || !text_starts_with(format, "config") || !cpus_parse(bit_list + 1, &bits))
        return false;
    size_t word = strtoul(format + strlen("config"), NULL, 10);
    for (unsigned bit = 0; word < COUNT_OF(code->config) && bit < 64; bit++) {
        if (CPU_ISSET(bit, &bits)) {
            code->config[word] |= (value & 1) << bit;
            value >>= 1;
        }
    }
    return value == 0;
}

static bool apply_terms(const char *pmu, char *terms, bool allow_names, struct event_code *code,
                        struct error *error)
{
    for (char *term; (term = strtok_r(NULL, ", \n", &terms));) {
        const char *name = strsep(&term, "=");
        char *end = NULL;
        uint64_t value = term ? strtoull(term, &end, 0) : 1;
        AUTO_BUFFER struct buffer file = {0};
        if (allow_names && !term && file_load(&file, "%s/events/%s", pmu, name)) {
            if (!apply_terms(pmu, buffer_text(&file), false, code, error))
                return false;
            continue;
        }
        if (text_starts_with(name, "config"))
            buffer_printf(&file, "%s:0-63", name);
        else if (!file_load(&file, "%s/format/%s", pmu, name))
            return FAIL(error, "%s has no event or term '%s'", text_basename(pmu), name);
        if ((end && (*end || end == term)) || !apply_format(buffer_text(&file), value, code))
            return FAIL(error, "the value of '%s' is not a number that fits its bits", name);
    }
    return true;
}

bool pmu_resolve(const char *pmus, const char *name, struct event *event, struct error *error)
{
    size_t pmu_length = strcspn(name, "/");
    bool qualified = name[pmu_length] == '/';
    const char *terms = qualified ? name + pmu_length + 1 : name;
    AUTO_FREE char *pattern = qualified ? mem_printf("%s/%.*s/type", pmus, (int)pmu_length, name)
                                        : mem_printf("%s/*/events/%s", pmus, name);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    bool valid = true;
    for (size_t i = 0; valid && i < found.gl_pathc; i++) {
        char *pmu = found.gl_pathv[i];
        *strchrnul(pmu + strlen(pmus) + 1, '/') = '\0';
        struct event_code code = code_of(pmu);
        AUTO_FREE char *copy = mem_printf("%.*s", (int)strcspn(terms, "/"), terms);
        valid = apply_terms(pmu, copy, true, &code, error);
        ARRAY_PUSH(&event->codes, code);
    }
    globfree(&found);
    return valid;
}

void pmu_add_core_event(const char *pmus, uint32_t type, uint64_t config, struct event *event)
{
    /* Only the PMUs of cores have a "cpus" file, and then there may be several. */
    AUTO_FREE char *pattern = mem_printf("%s/*/cpus", pmus);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    if (found.gl_pathc < 2)
        ARRAY_PUSH(&event->codes, {.type = type, .config = {config}, .everywhere = true});
    for (size_t i = 0; found.gl_pathc >= 2 && i < found.gl_pathc; i++) {
        *strrchr(found.gl_pathv[i], '/') = '\0';
        struct event_code code = code_of(found.gl_pathv[i]);
        code.config[0] = config;
        if (type != PERF_TYPE_RAW) {
            code.config[0] |= (uint64_t)code.type << 32;
            code.type = type;
        }
        ARRAY_PUSH(&event->codes, code);
    }
    globfree(&found);
}
