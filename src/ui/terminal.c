#include "terminal.h"

#include "stacktop/base/file.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <term.h>
#include <termios.h>

/* How long Esc may be the start of another key. A key's bytes are sent in one write, so they stay
 * together over ssh, and a serial line at 9,600 baud brings one each millisecond. */
enum { ESCAPE_WAIT_MS = 5 };

static const char *const fallbacks[] = {
#include "terminals.inc"
};

static const int fatal_signals[] = {SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,   SIGFPE,
                                    SIGSEGV, SIGUSR2, SIGALRM, SIGXCPU, SIGSYS,   SIGVTALRM,
                                    SIGPROF, SIGIO,   SIGPWR,  SIGXFSZ, SIGSTKFLT};

/* A signal handler takes no arguments of ours, so what it needs is here. */
static struct {
    struct termios modes;
    char codes[256];
} rescue;

static void rescue_terminal(int signal)
{
    file_write(STDOUT_FILENO, rescue.codes, strlen(rescue.codes));
    tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
    raise(signal);
}

static const char *capability(const char *name)
{
    const char *codes = tigetstr(name);
    return codes && !strstr(codes, "$<") ? codes : "";
}

static void replace_handlers(void (*old)(int), void (*new)(int))
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction action;
        if (!sigaction(fatal_signals[i], NULL, &action) && action.sa_handler == old)
            sigaction(fatal_signals[i],
                      &(struct sigaction){.sa_handler = new, .sa_flags = SA_RESETHAND}, NULL);
    }
}

static void arm_rescue(void)
{
    snprintf(rescue.codes, sizeof rescue.codes, "%s%s%s%s%s", has_mouse() ? "\033[?1006;1000l" : "",
             capability("sgr0"), capability("cnorm"), capability("rmkx"), capability("rmcup"));
    replace_handlers(SIG_DFL, rescue_terminal);
}

/* Asked beforehand, because a newterm() that fails leaks. */
static bool can_move_cursor(void)
{
    int unused;
    if (setupterm(NULL, STDOUT_FILENO, &unused) != OK)
        return false;
    bool can = tigetstr("cup");
    del_curterm(cur_term);
    return can;
}

/* A server may have no descriptions at all, but a name such as xterm-256color still says enough. */
static bool is_named_as_modern(void)
{
    const char *name = getenv("TERM");
    return name && (strstr(name, "xterm") || strstr(name, "color"));
}

static SCREEN *open_screen(FILE *input, bool *plain)
{
    if (can_move_cursor())
        return newterm(NULL, stdout, input);
    *plain = !is_named_as_modern();
    setenv("TERMINFO", fallbacks[0], true);
    SCREEN *screen = newterm("stacktop-ansi", stdout, input);
    unsetenv("TERMINFO");
    return screen;
}

bool terminal_open(struct terminal *terminal, const struct ui_config *config, struct error *error)
{
    terminal->ascii = !setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
    if (terminal->ascii)
        setlocale(LC_CTYPE, "C");
    terminal->input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal->input)
        return FAIL_ERRNO(error, "cannot read keys (-b runs without them): /dev/tty");
    tcgetattr(STDOUT_FILENO, &rescue.modes);
    terminal->screen = open_screen(terminal->input, &terminal->plain);
    if (!terminal->screen) {
        terminal_close(terminal);
        return FAIL(error, "cannot set up the terminal; -b runs without it");
    }
    /* A terminal too old for colour is too old for UTF-8, whatever the locale says. */
    terminal->plain |= !has_colors();
    terminal->ascii |= terminal->plain;
    cbreak();
    noecho();
    nonl();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_WAIT_MS);
    typeahead(-1);
    curs_set(0);
    if (has_colors() && start_color() == OK)
        use_default_colors();
    mouseinterval(0);
    if (config->mouse)
        mousemask(BUTTON1_PRESSED | BUTTON3_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    terminal_use_theme(terminal, config);
    arm_rescue();
    return true;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->screen) {
        endwin();
        delscreen(terminal->screen);
        replace_handlers(rescue_terminal, SIG_DFL);
    }
    if (terminal->input != stdin)
        fclose(terminal->input);
}

static attr_t attributes_of(unsigned flags)
{
    return (flags & STYLE_BOLD ? A_BOLD : 0) | (flags & STYLE_DIM ? A_DIM : 0) |
           (flags & STYLE_REVERSE ? A_REVERSE : 0) | (flags & STYLE_UNDERLINE ? A_UNDERLINE : 0);
}

bool terminal_use_theme(struct terminal *terminal, const struct ui_config *config)
{
    const char *no_color = getenv("NO_COLOR");
    int colors = !terminal->plain && !(no_color && *no_color) ? COLORS : 0;
    const struct theme *wanted = &config->themes.items[config->theme], *theme = wanted;
    if (theme_colors(theme) > colors)
        theme = config_theme(config, "dark");
    if (theme_colors(theme) > colors)
        theme = config_theme(config, "monochrome");
    const struct style *text = &theme->styles[ROLE_TEXT];
    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct style *style = &theme->styles[role];
        short foreground = (style->foreground == COLOR_DEFAULT ? text : style)->foreground;
        short background = (style->background == COLOR_DEFAULT ? text : style)->background;
        terminal->roles[role] = attributes_of(style->flags);
        if (colors && (foreground != COLOR_DEFAULT || background != COLOR_DEFAULT) &&
            init_pair((short)(role + 1), foreground, background) == OK)
            terminal->roles[role] |= COLOR_PAIR(role + 1);
    }
    bkgdset(' ' | (terminal->roles[ROLE_TEXT] & A_COLOR));
    return theme == wanted;
}

bool terminal_read(struct key *key)
{
    enum { DELETE = 0x7f };
    wint_t input;
    MEVENT mouse;
    int kind = get_wch(&input);
    if (kind == ERR)
        return false;
    *key = (struct key){.code = kind == KEY_CODE_YES || input <= DELETE ? (int)input : 0};
    if (kind != KEY_CODE_YES && input >= ' ' && input != DELETE)
        key->text = (wchar_t)input;
    if (key->code == '\r' || key->code == KEY_ENTER)
        key->code = '\n';
    if (key->code == DELETE || key->code == '\b')
        key->code = KEY_BACKSPACE;
    if (key->code == KEY_MOUSE && getmouse(&mouse) == OK)
        *key = (struct key){KEY_MOUSE, 0, mouse.y, mouse.x, mouse.bstate};
    return true;
}

/* OSC 52, which carries base64. */
void terminal_copy(const char *text, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    AUTO_BUFFER struct buffer codes = {0};
    buffer_add_text(&codes, "\033]52;c;");
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = at; i < at + 3; i++)
            bits = bits << 8 | (i < size ? (uint8_t)text[i] : 0);
        for (size_t i = 0; i < 4; i++)
            buffer_add(&codes, at + i <= size ? &digits[bits >> (18 - 6 * i) & 63] : "=", 1);
    }
    buffer_add_text(&codes, "\a");
    file_write(STDOUT_FILENO, codes.bytes, codes.size);
}
