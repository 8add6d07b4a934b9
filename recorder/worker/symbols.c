#include "recorder/worker/symbols.h"

#include "engine/base/map.h"
#include "recorder/worker/debug_functions.h"
#include "recorder/worker/demangle.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct module {
    struct text path;
    bool was_opened;
    Dwfl *session;     /* one each, since the addresses of modules overlap */
    Dwfl_Module *file; /* NULL if it cannot be read */
    bool is_executable;
    struct map places; /* by address. libdw goes through all the symbols to find each. */
};

struct frame {
    const struct module *module;
    struct code_place place;
};

/* The standard search for separate debug files may go to the network. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base;
    (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

/* A position-independent executable differs from a library by one flag. */
static bool is_executable(Elf *elf)
{
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) != NULL && header.e_type == ET_EXEC) {
        return true;
    }
    for (Elf_Scn *at = elf_nextscn(elf, NULL); at != NULL; at = elf_nextscn(elf, at)) {
        GElf_Shdr section;
        const bool is_dynamic = gelf_getshdr(at, &section) && section.sh_type == SHT_DYNAMIC;
        GElf_Dyn entry;
        for (int index = 0; is_dynamic && gelf_getdyn(elf_getdata(at, NULL), index, &entry);
             index++) {
            if (entry.d_tag == DT_FLAGS_1) {
                return (entry.d_un.d_val & DF_1_PIE) != 0;
            }
        }
    }
    return false;
}

static void open_module(struct module *module)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    const char *path = text_string(&module->path);
    module->was_opened = true;
    struct stat status;
    const int file =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        return;
    }
    module->session = dwfl_begin(&callbacks);
    if (module->session != NULL) {
        module->file = dwfl_report_elf(module->session, path, path, file, 0, true);
        dwfl_report_end(module->session, NULL, NULL);
    }
    if (module->file == NULL) {
        close(file);
        return;
    }
    Dwarf_Addr bias = 0;
    module->is_executable = is_executable(dwfl_module_getelf(module->file, &bias));
}

static void close_module(struct module *module)
{
    dwfl_end(module->session);
    map_free(&module->places);
    text_free(&module->path);
}

void symbols_add_module(struct symbols *symbols, const char *path)
{
    struct module *module = MEMORY_NEW(struct module, .was_opened = false);
    text_append(&module->path, path);
    array_push(&symbols->modules, module);
}

void symbols_free(struct symbols *symbols)
{
    ARRAY_EACH (module, &symbols->modules) {
        close_module(*module);
        memory_resize(*module, sizeof **module, 0);
    }
    array_free(&symbols->modules);
    pool_free(&symbols->pool);
}

Dwfl_Module *symbols_open(struct symbols *symbols, uint64_t number)
{
    if (number - 1 >= symbols->modules.count) {
        return NULL;
    }
    struct module *module = symbols->modules.items[number - 1];
    if (!module->was_opened) {
        open_module(module);
    }
    return module->file;
}

/* clang writes no .debug_aranges, which libdw's own look-up needs. */
Dwarf_Die *symbols_find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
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
           fnmatch("/usr/?(bin/../)?(lib*/)include/*", path, FNM_EXTMATCH) != 0;
}

struct scope_search {
    Dwarf_Addr address;
    Dwarf_Die innermost;
    bool is_found;
};

/* Most of a C++ unit is the standard library's, whose lambdas have nothing to name. */
static bool try_scope(void *context, Dwarf_Die *entry)
{
    struct scope_search *search = context;
    if (dwarf_haspc(entry, search->address) == 1) {
        search->innermost = *entry;
        search->is_found = true;
        return true;
    }
    const char *name = dwarf_tag(entry) == DW_TAG_namespace ? dwarf_diename(entry) : NULL;
    return !search->is_found && (name == NULL || strcmp(name, "std") != 0);
}

int symbols_find_scopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes)
{
    if (dwarf_getscopes(unit, address, scopes) > 0) {
        Dwarf_Die innermost = (*scopes)[0];
        free(*scopes);
        *scopes = NULL;
        return dwarf_getscopes_die(&innermost, scopes);
    }
    /* gcc describes a lambda inside the function that holds it, where libdw does not look. */
    struct scope_search search = {.address = address};
    debug_entries_walk(unit, try_scope, &search);
    return search.is_found ? dwarf_getscopes_die(&search.innermost, scopes) : 0;
}

/* Code inlined from our header or a system's counts as the line that called it. */
static void find_user_place(Dwarf_Die *unit, Dwarf_Addr address, struct code_place *place)
{
    struct site site = find_line(unit, address);
    Dwarf_Die *scopes = NULL;
    const int count = symbols_find_scopes(unit, address, &scopes);
    for (int at = 0; at < count; at++) {
        const int tag = dwarf_tag(&scopes[at]);
        if (tag == DW_TAG_inlined_subroutine && !symbols_is_user_source(site.path)) {
            site = find_caller(unit, &scopes[at]);
            place->callee = dwarf_diename(&scopes[at]);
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

/* libc gives a function several names, and the one that its callers know is "fork", not
 * "__libc_fork". */
static const char *find_function(Dwfl_Module *module, uint64_t address)
{
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    const bool may_be_alias = name != NULL && name[0] == '_' && name[1] != 'Z';
    const int count = may_be_alias ? dwfl_module_getsymtab(module) : 0;
    for (int index = 1; index < count; index++) {
        GElf_Addr start = 0;
        const char *alias =
            dwfl_module_getsym_info(module, index, &symbol, &start, NULL, NULL, NULL);
        if (alias != NULL && start == address - offset &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC && strlen(alias) < strlen(name)) {
            name = alias;
        }
    }
    return name;
}

static struct frame locate_frame(struct symbols *symbols, uint64_t number, uint64_t address)
{
    if (number - 1 >= symbols->modules.count) {
        return (struct frame){0};
    }
    struct module *module = symbols->modules.items[number - 1];
    const struct code_place *known = map_get(&module->places, address).pointer;
    if (known != NULL) {
        return (struct frame){module, *known};
    }
    struct frame frame = {module,
                          {CODE_LIBRARY, .site = {basename(text_string(&module->path)), 0}}};
    if (symbols_open(symbols, number) != NULL) {
        frame.place.function = find_function(module->file, address);
        Dwarf_Addr bias = 0;
        Dwarf_Die *unit = symbols_find_unit(module->file, address, &bias);
        if (unit != NULL) {
            find_user_place(unit, address - bias, &frame.place);
        }
        frame.place.function = demangle(frame.place.function, &symbols->pool);
        frame.place.callee = demangle(frame.place.callee, &symbols->pool);
    }
    map_put(&module->places, address,
            MAP_POINTER(pool_copy(&symbols->pool, &frame.place, sizeof frame.place)));
    return frame;
}

/* Reads "MODULE:ADDRESS" and moves past it. */
static bool read_frame(const char **text, uint64_t *number, uint64_t *address)
{
    char *rest = NULL;
    *number = strtoull(*text, &rest, 16);
    if (rest == *text || *rest != ':') {
        return false;
    }
    *address = strtoull(rest + 1, &rest, 16);
    *text = rest;
    return true;
}

/* The first frame in the user's source wins. Without one, it is the library's function that the
 * executable called, which says more than the innards of that library do. */
bool symbols_locate(struct symbols *symbols, const char *site, struct code_place *place)
{
    if (site[0] != '@' || site[1 + strspn(site + 1, "0123456789abcdefx: ")] != '\0') {
        return false;
    }
    *place = (struct code_place){.owner = CODE_UNKNOWN};
    const char *rest = site + 1;
    uint64_t number = 0;
    uint64_t address = 0;
    bool has_reached_executable = false;
    const char *callee = NULL;
    while (place->owner != CODE_USER && read_frame(&rest, &number, &address)) {
        const struct frame frame = locate_frame(symbols, number, address);
        has_reached_executable |= frame.module != NULL && frame.module->is_executable;
        const bool is_outer_call = !has_reached_executable && frame.place.owner == CODE_LIBRARY &&
                                   frame.place.function != NULL;
        if (frame.place.owner > place->owner || is_outer_call) {
            *place = frame.place;
        }
        if (place->owner == CODE_USER && place->callee == NULL) {
            place->callee = callee;
        }
        callee = frame.place.function;
    }
    place->is_call =
        place->owner == CODE_LIBRARY && place->function != NULL && strchr(site, ' ') != NULL;
    return rest != site + 1;
}

static bool find_source_in(Dwfl_Module *module, const char *name, struct text *path)
{
    const size_t start = path->size;
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = dwfl_module_nextcu(module, NULL, &bias); unit != NULL;
         unit = dwfl_module_nextcu(module, unit, &bias)) {
        Dwarf_Attribute attribute;
        const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
        text_format(path, "%s/%s", folder == NULL ? "." : folder, name);
        if (access(text_string(path) + start, R_OK) == 0) {
            return true;
        }
        text_truncate(path, start);
    }
    return false;
}

void symbols_find_source(struct symbols *symbols, const char *program, const char *name,
                         struct text *path)
{
    bool is_found = false;
    if (name[0] != '/') {
        ARRAY_EACH (module, &symbols->modules) {
            is_found = is_found || find_source_in((*module)->file, name, path);
        }
    }
    /* A site that came as __FILE__ needs no module, so the program may not be one yet. */
    if (name[0] != '/' && !is_found) {
        struct module module = {0};
        text_append(&module.path, program);
        open_module(&module);
        is_found = find_source_in(module.file, name, path);
        close_module(&module);
    }
    if (!is_found) {
        text_append(path, name);
    }
}
