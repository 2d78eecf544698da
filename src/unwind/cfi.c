#include "cfi.h"

#include "stacktop/base/sorted.h"

enum {
    MAX_RECORD = 1 << 20,
    MAX_CIE = 1024, /* it is read again for each of its FDEs */
    MAX_ENTRIES = 1 << 24,
    MAX_SCANNED = 256 << 20,
    FENCE_STEP = 64,
    /* Pointer encodings: a format in the low half, and what it is relative to in the high. */
    ENCODING_ABSOLUTE = 0,
    ENCODING_PC_RELATIVE = 0x10,
    ENCODING_OF_INDEX = 0x3b, /* signed 32 bits from the start of .eh_frame_hdr */
};

/* Where the FDE for the code from `start` on is, within its section. */
struct index_entry {
    uint64_t start, at;
};

struct cfi_table {
    struct module *module;
    enum module_part part;
    struct module_extent frames;
    size_t count;
    /* The linker's index is searched in the file. Without one, the section is read through. */
    struct module_extent header;
    uint64_t header_entries_at;
    ARRAY(struct index_entry) scanned;
    uint64_t *fences; /* the start of every FENCE_STEP-th entry, once it has been read */
};

void cfi_deinit(struct cfi *cfi)
{
    ARRAY_EACH (table, &cfi->tables) {
        if (!*table)
            continue;
        free((*table)->scanned.items);
        free((*table)->fences);
        free(*table);
    }
    free(cfi->tables.items);
    buffer_deinit(&cfi->cie);
    buffer_deinit(&cfi->fde);
}

static uint64_t read_encoded(struct cursor *data, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case 0x01:
        return cursor_uleb(data);
    case 0x02:
        return cursor_u16(data);
    case 0x03:
        return cursor_u32(data);
    case 0x09:
        return (uint64_t)cursor_sleb(data);
    case 0x0a:
        return (uint64_t)(int16_t)cursor_u16(data);
    case 0x0b:
        return (uint64_t)(int32_t)cursor_u32(data);
    default:
        return cursor_u64(data);
    }
}

/* A CIE or an FDE. */
struct cfi_record {
    struct cursor body; /* after the id */
    uint64_t end;
    bool is_cie;
    uint64_t cie_at;
};

static bool read_record(const struct cfi_table *table, uint64_t at, size_t limit,
                        struct buffer *storage, struct cfi_record *record)
{
    uint64_t length = 0;
    if (!module_read_part(table->module, table->part, at, &length, 4))
        return false;
    bool wide = length == UINT32_MAX;
    if (wide && !module_read_part(table->module, table->part, at + 4, &length, 8))
        return false;
    at += wide ? 12 : 4;
    storage->size = 0;
    if (length < 4 || length > limit ||
        !module_read_part(table->module, table->part, at, buffer_extend(storage, length), length))
        return false;

    bool debug = table->part == PART_DEBUG_FRAME;
    record->body = cursor_of(storage->bytes, length);
    record->end = at + length;
    uint64_t id = wide && debug ? cursor_u64(&record->body) : cursor_u32(&record->body);
    record->is_cie = debug ? id == (wide ? UINT64_MAX : UINT32_MAX) : id == 0;
    record->cie_at = debug ? id : at - id;
    return !record->body.failed;
}

/* How a CIE says that its FDEs are laid out. */
struct fde_form {
    uint8_t encoding;
    bool has_data;
};

static bool parse_cie(struct cursor body, struct cfi_entry *entry, struct fde_form *form)
{
    uint8_t version = cursor_u8(&body);
    const char *letters = cursor_string(&body);
    cursor_take(&body, version >= 4 ? 2 : 0); /* the sizes of an address and a segment */
    entry->code_alignment = cursor_uleb(&body);
    entry->data_alignment = cursor_sleb(&body);
    entry->return_column = version == 1 ? cursor_u8(&body) : cursor_uleb(&body);
    entry->signal_frame = strchr(letters, 'S') != NULL;
    *form = (struct fde_form){ENCODING_ABSOLUTE, letters[0] == 'z'};
    struct cursor data = cursor_split(&body, form->has_data ? cursor_uleb(&body) : 0);
    for (; *letters; letters++) {
        if (*letters == 'R')
            form->encoding = cursor_u8(&data);
        else if (*letters == 'P')
            read_encoded(&data, cursor_u8(&data));
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (!strchr("zSBG", *letters))
            return false;
    }
    entry->common = body;
    return !body.failed && !data.failed;
}

static bool parse_fde(struct cfi *cfi, const struct cfi_table *table, struct cfi_record fde,
                      struct cfi_entry *entry)
{
    struct cfi_record cie;
    struct fde_form form;
    if (fde.is_cie || !read_record(table, fde.cie_at, MAX_CIE, &cfi->cie, &cie) || !cie.is_cie ||
        !parse_cie(cie.body, entry, &form) || (form.encoding & 0xf0) > ENCODING_PC_RELATIVE)
        return false;
    uint64_t here = table->frames.address + fde.end - fde.body.left;
    entry->start = read_encoded(&fde.body, form.encoding) + (form.encoding & 0xf0 ? here : 0);
    entry->size = read_encoded(&fde.body, form.encoding);
    cursor_take(&fde.body, form.has_data ? cursor_uleb(&fde.body) : 0);
    entry->own = fde.body;
    return !fde.body.failed && entry->size < INT32_MAX;
}

static bool adopt_header(struct cfi_table *table)
{
    uint8_t bytes[20] = {0};
    if (table->part != PART_EH_FRAME ||
        !module_find_part(table->module, PART_EH_FRAME_HDR, &table->header) ||
        !module_read_part(table->module, PART_EH_FRAME_HDR, 0, bytes,
                          MIN(sizeof bytes, table->header.size)) ||
        bytes[0] != 1 || bytes[2] >= ENCODING_PC_RELATIVE || bytes[3] != ENCODING_OF_INDEX)
        return false;
    struct cursor header = cursor_of(bytes + 4, sizeof bytes - 4);
    read_encoded(&header, bytes[1]); /* where .eh_frame is */
    uint64_t count = read_encoded(&header, bytes[2]);
    table->header_entries_at = sizeof bytes - header.left;
    table->count = MIN(MIN(count, MAX_ENTRIES), table->header.size / 8);
    return !header.failed && table->count;
}

static void scan(struct cfi *cfi, struct cfi_table *table)
{
    struct cfi_record record;
    struct cfi_entry entry;
    for (uint64_t at = 0; at < MIN(table->frames.size, MAX_SCANNED); at = record.end) {
        if (table->scanned.count == MAX_ENTRIES ||
            !read_record(table, at, MAX_RECORD, &cfi->fde, &record))
            break;
        /* Linkers leave the entries of discarded functions at address 0. */
        if (parse_fde(cfi, table, record, &entry) && entry.start && entry.size)
            ARRAY_PUSH(&table->scanned, {entry.start, at});
    }
    ARRAY_SORT(&table->scanned, compare_addresses);
    table->count = table->scanned.count;
}

static const struct cfi_table *table_of(struct cfi *cfi, struct module *module,
                                        enum module_part part)
{
    size_t index = 2 * (size_t)module->id + (part == PART_DEBUG_FRAME);
    ARRAY_RESIZE(&cfi->tables, MAX(cfi->tables.count, index + 1));
    if (!cfi->tables.items[index]) {
        struct cfi_table *table = cfi->tables.items[index] = NEW(struct cfi_table);
        *table = (struct cfi_table){.module = module, .part = part};
        if (module_find_part(module, part, &table->frames) && !adopt_header(table))
            scan(cfi, table);
        table->fences = mem_alloc(table->count / FENCE_STEP + 1, sizeof *table->fences);
    }
    return cfi->tables.items[index];
}

static struct index_entry index_entry(const struct cfi_table *table, size_t index)
{
    if (table->scanned.count)
        return table->scanned.items[index];
    int32_t pair[2] = {0};
    module_read_part(table->module, PART_EH_FRAME_HDR, table->header_entries_at + 8 * index, pair,
                     sizeof pair);
    uint64_t base = table->header.address;
    return (struct index_entry){base + (uint64_t)pair[0],
                                base + (uint64_t)pair[1] - table->frames.address};
}

/* The last entry that starts at or before the offset. */
static bool find_preceding(struct cfi *cfi, const struct cfi_table *table, uint64_t offset,
                           struct cfi_entry *entry)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        /* Keeping to the fences for as long as it can, a search reads the file only once. */
        size_t middle = (low + high) / 2, fence = middle / FENCE_STEP;
        bool at_fence = fence * FENCE_STEP >= low;
        middle = at_fence ? fence * FENCE_STEP : middle;
        if (at_fence && !table->fences[fence])
            table->fences[fence] = index_entry(table, middle).start;
        if ((at_fence ? table->fences[fence] : index_entry(table, middle).start) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    struct cfi_record record;
    return low &&
           read_record(table, index_entry(table, low - 1).at, MAX_RECORD, &cfi->fde, &record) &&
           parse_fde(cfi, table, record, entry) && entry->start <= offset;
}

bool cfi_find(struct cfi *cfi, struct module *module, uint64_t offset, struct cfi_entry *entry)
{
    static const enum module_part parts[] = {PART_EH_FRAME, PART_DEBUG_FRAME};
    uint64_t gap_start = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!find_preceding(cfi, table_of(cfi, module, parts[i]), offset, entry))
            continue;
        cfi->bytes_found += cfi->fde.size;
        if (offset - entry->start < entry->size)
            return true;
        gap_start = MAX(gap_start, entry->start + entry->size);
    }
    *entry = (struct cfi_entry){.start = gap_start};
    return false;
}
