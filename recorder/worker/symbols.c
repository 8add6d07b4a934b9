#include "recorder/worker/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

struct symbols {
    Dwfl *session;
    Dwfl_Module *program;
    const char *program_path;
};

/* The standard search for separate debug files may go to the network. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base;
    (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

static int note_program(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr start,
                        void *context)
{
    (void)data, (void)start;
    struct symbols *symbols = context;
    if (strcmp(name, symbols->program_path) == 0) {
        symbols->program = module;
    }
    return DWARF_CB_OK;
}

struct symbols *symbols_open(pid_t process, const char *program)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = find_no_debug_file};
    Dwfl *session = dwfl_begin(&callbacks);
    if (session == NULL || dwfl_linux_proc_report(session, process) != 0 ||
        dwfl_report_end(session, NULL, NULL) != 0) {
        dwfl_end(session);
        return NULL;
    }
    struct symbols *symbols = MEMORY_NEW(struct symbols, session, NULL, program);
    dwfl_getmodules(session, note_program, symbols, 0);
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    if (symbols != NULL) {
        dwfl_end(symbols->session);
        memory_resize(symbols, sizeof *symbols, 0);
    }
}

/* clang writes no .debug_aranges, which libdw's own look-up needs. */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_nextcu(module, NULL, bias);
    while (unit != NULL && dwarf_haspc(unit, address - *bias) != 1) {
        unit = dwfl_module_nextcu(module, unit, bias);
    }
    return unit;
}

static struct site find_line(Dwarf_Die *unit, Dwarf_Addr address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number = 0;
    if (line == NULL || dwarf_lineno(line, &number) != 0) {
        return (struct site){0};
    }
    return (struct site){dwarf_linesrc(line, NULL, NULL), (uint32_t)number};
}

static struct site find_caller(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0) {
        return (struct site){0};
    }
    return (struct site){dwarf_filesrc(files, file, NULL, NULL), (uint32_t)line};
}

bool symbols_is_user_source(const char *path)
{
    return path != NULL && fnmatch("backtick?(_detail).h", basename(path), FNM_EXTMATCH) != 0 &&
           fnmatch("/usr/?(lib*/)include/*", path, FNM_EXTMATCH) != 0;
}

/* Code inlined from our header or a system's counts as the line that called it. */
static void find_user_place(Dwarf_Die *unit, Dwarf_Addr address, struct code_place *place)
{
    struct site site = find_line(unit, address);
    Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes(unit, address, &scopes);
    if (count > 0) {
        Dwarf_Die innermost = scopes[0];
        free(scopes);
        scopes = NULL;
        count = dwarf_getscopes_die(&innermost, &scopes);
    }
    for (int at = 0; at < count; at++) {
        const int tag = dwarf_tag(&scopes[at]);
        if (tag == DW_TAG_inlined_subroutine && !symbols_is_user_source(site.path)) {
            site = find_caller(unit, &scopes[at]);
        } else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram) {
            place->function = dwarf_diename(&scopes[at]);
            break;
        }
    }
    free(scopes);
    if (symbols_is_user_source(site.path)) {
        place->owner = CODE_USER;
        place->site = site;
    } else if (site.path != NULL) {
        place->owner = CODE_HEADER;
    }
}

struct code_place symbols_locate(struct symbols *symbols, uint64_t address)
{
    Dwfl_Module *module = symbols == NULL ? NULL : dwfl_addrmodule(symbols->session, address);
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    const char *file = dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
    if (file == NULL || address < start || address >= end) {
        return (struct code_place){CODE_UNKNOWN, {0}, NULL};
    }
    struct code_place place = {
        CODE_LIBRARY, {basename(file), 0}, dwfl_module_addrname(module, address)};
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = find_unit(module, address, &bias);
    if (unit != NULL) {
        find_user_place(unit, address - bias, &place);
    }
    return place;
}

void symbols_find_source(struct symbols *symbols, const char *name, struct text *path)
{
    const size_t start = path->size;
    Dwfl_Module *program = symbols == NULL || name[0] == '/' ? NULL : symbols->program;
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = dwfl_module_nextcu(program, NULL, &bias); unit != NULL;
         unit = dwfl_module_nextcu(program, unit, &bias)) {
        Dwarf_Attribute attribute;
        const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
        text_format(path, "%s/%s", folder == NULL ? "." : folder, name);
        if (access(text_string(path) + start, R_OK) == 0) {
            return;
        }
        text_truncate(path, start);
    }
    text_append(path, name);
}
