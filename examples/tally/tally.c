/* tally: groups lines by one field and summarises another. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FIELDS = 16, MAX_KEY = 40, MAX_WIDTH = 200, BUCKETS = 1024 };
enum { EXIT_BAD_INPUT = 1, EXIT_USAGE = 2 };

typedef struct Group {
    struct Group *next;
    char key[MAX_KEY + 1];
    long first_seen, count, capacity;
    double *values, sum;
    uint32_t checksum;
} Group;

static const char COLUMNS[] = "nsalhmdpx";
static const char *const TITLES[] = {"count",  "sum",       "mean",  "low",     "high",
                                     "median", "deviation", "share", "checksum"};

static int delimiter, quoted, fold, header, reverse, units, with_total;
static int key_field = 1, value_field, rows = -1, precision = -1, key_width = 12, bar_width;
static const char *glob, *columns;
static char order;

static Group *buckets[BUCKETS], **groups, total = {.key = "total"};
static long group_count;
static char key_title[MAX_KEY + 1] = "key";
static int status;

static void fail(const char *message, const char *detail) {
    fprintf(stderr, "tally: %s: %.20s\n", message, detail);
    exit(EXIT_USAGE);
}

static void *resize(void *memory, size_t size) {
    if (!(memory = realloc(memory, size)))
        fail("cannot go on", "out of memory");
    return memory;
}

/* Cuts the line up in place. What follows the last field that fits is dropped. */
static int split(char *from, char **fields) {
    int count = 0;
    while (count < MAX_FIELDS) {
        while (!delimiter && isspace((unsigned char)*from))
            from++;
        if (!delimiter && !*from)
            break;
        char *to = fields[count++] = from;
        for (int inside = 0; *from; from++) {
            if (quoted && *from == '"') {
                if (inside && from[1] == '"')
                    *to++ = *from++;
                else
                    inside = !inside;
            } else if (!inside && (delimiter ? *from == delimiter : isspace((unsigned char)*from))) {
                break;
            } else {
                *to++ = *from;
            }
        }
        int last = !*from++;
        *to = '\0';
        if (last)
            break;
    }
    return count;
}

/* Fields count from 1, or from -1 at the end. */
static char *field(char **fields, int count, int number) {
    int index = number < 0 ? count + number : number - 1;
    return index >= 0 && index < count ? fields[index] : NULL;
}

/* Matches one byte against the set that follows a `[`, and moves past the set. */
static int in_set(const char **pattern, char byte) {
    const char *set = *pattern;
    int negated = *set == '!', found = 0;
    for (set += negated; *set && *set != ']'; set++) {
        if (set[1] == '-' && set[2] && set[2] != ']') {
            found |= set[0] <= byte && byte <= set[2];
            set += 2;
        } else {
            found |= *set == byte;
        }
    }
    *pattern = *set ? set + 1 : set;
    return found != negated;
}

static int matches(const char *pattern, const char *text) {
    const char *star = NULL, *retry = NULL;
    while (*text) {
        char wanted = *pattern ? *pattern++ : '\0';
        if (wanted == '*') {
            star = pattern;
            retry = text;
            continue;
        }
        int same;
        if (wanted == '[')
            same = in_set(&pattern, *text);
        else if (wanted == '\\' && *pattern)
            same = *pattern++ == *text;
        else
            same = wanted == '?' || wanted == *text;
        if (same) {
            text++;
        } else if (star) {
            pattern = star;
            text = ++retry;
        } else {
            return 0;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

static int parse_value(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    if (end == text)
        return 0;
    switch (*end) {
    case 'k': *value *= 1e3; end++; break;
    case 'M': *value *= 1e6; end++; break;
    case 'G': *value *= 1e9; end++; break;
    case '%': *value /= 100; end++; break;
    }
    while (isspace((unsigned char)*end))
        end++;
    return !*end && fabs(*value) <= 1e100;
}

static uint32_t hash(uint32_t state, const char *text) {
    for (; *text; text++)
        state = state * 33 + *text;
    return state;
}

static Group *find_group(const char *key) {
    Group **slot = &buckets[hash(5381, key) % BUCKETS];
    while (*slot && strcmp((*slot)->key, key) != 0)
        slot = &(*slot)->next;
    if (!*slot) {
        *slot = resize(NULL, sizeof **slot);
        **slot = (Group){.first_seen = group_count};
        strcpy((*slot)->key, key);
        groups = resize(groups, (group_count + 1) * sizeof *groups);
        groups[group_count++] = *slot;
    }
    return *slot;
}

static void add(Group *group, double value, uint32_t line_hash) {
    if (group->count == group->capacity) {
        group->capacity = group->capacity ? group->capacity * 2 : 4;
        group->values = resize(group->values, group->capacity * sizeof value);
    }
    group->values[group->count++] = value;
    group->sum += value;
    group->checksum = (group->checksum << 5 | group->checksum >> 27) ^ line_hash;
}

static void complain(const char *name, long number, const char *problem, const char *text) {
    fprintf(stderr, "tally: %s:%ld: %s%.20s\n", name, number, problem, text);
    status = EXIT_BAD_INPUT;
}

static void read_line(char *line, const char *name, long number) {
    char *fields[MAX_FIELDS], key[MAX_KEY + 1];
    uint32_t line_hash = hash(5381, line);
    int count = split(line, fields);
    const char *key_text = field(fields, count, key_field);
    const char *value_text = value_field ? field(fields, count, value_field) : "1";
    if (!key_text || !value_text) {
        complain(name, number, "too few fields", "");
        return;
    }
    snprintf(key, sizeof key, "%s", key_text);
    if (header && number == 1) {
        strcpy(key_title, key);
        return;
    }
    for (char *byte = key; fold && *byte; byte++)
        *byte = tolower((unsigned char)*byte);
    if (glob && !matches(glob, key))
        return;
    double value;
    if (!parse_value(value_text, &value)) {
        complain(name, number, "not a number: ", value_text);
        return;
    }
    add(find_group(key), value, line_hash);
    add(&total, value, line_hash);
}

static void read_file(const char *name) {
    FILE *file = strcmp(name, "-") == 0 ? stdin : fopen(name, "r");
    char *line = NULL;
    size_t size = 0;
    ssize_t length;
    for (long number = 1; file && (length = getline(&line, &size, file)) > 0; number++) {
        if (line[length - 1] == '\n')
            line[--length] = '\0';
        if (length > 0 && line[length - 1] == '\r')
            line[--length] = '\0';
        if (*line && *line != '#')
            read_line(line, name, number);
    }
    if (!file || ferror(file)) {
        fprintf(stderr, "tally: %s: %s\n", name, strerror(errno));
        status = EXIT_BAD_INPUT;
    }
    if (file && file != stdin)
        fclose(file);
    free(line);
}

/* Negative zero sorts before zero, so that the order does not depend on qsort. */
static int compare_values(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return a != b ? (a > b) - (a < b) : !signbit(a) - !signbit(b);
}

/* The group's values are sorted, and there is at least one. */
static double statistic(const Group *group, char column) {
    const double *values = group->values;
    long count = group->count;
    double mean = group->sum / count, squares = 0;
    switch (column) {
    case 'n': return count;
    case 's': return group->sum;
    case 'a': return mean;
    case 'l': return values[0];
    case 'h': return values[count - 1];
    case 'm': return count % 2 ? values[count / 2] : (values[count / 2 - 1] + values[count / 2]) / 2;
    case 'p': return total.sum == 0 ? 0 : 100 * group->sum / total.sum;
    case 'x': return group->checksum;
    }
    for (long i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 ? sqrt(squares / (count - 1)) : 0;
}

/* Keys ascend and numbers descend. Ties keep the order of the input, even in reverse. */
static int compare_groups(const void *left, const void *right) {
    const Group *a = *(Group *const *)left, *b = *(Group *const *)right;
    int sign = a->first_seen < b->first_seen ? -1 : 1, result = sign;
    if (order == 'k') {
        result = strcmp(a->key, b->key);
    } else if (order) {
        double x = statistic(a, order), y = statistic(b, order);
        result = (x < y) - (x > y);
    }
    return !result ? sign : reverse ? -result : result;
}

static void print_key(const char *key) {
    char shown[4 * MAX_KEY + 1];
    int length = 0;
    for (; *key; key++) {
        unsigned char byte = *key;
        length += sprintf(shown + length, isprint(byte) ? "%c" : "\\%03o", byte);
    }
    if (length > key_width)
        printf("%.*s~", key_width - 1, shown);
    else
        printf("%-*.*s", key_width, length, shown);
}

static void print_number(double value) {
    char text[24];
    const char *suffix = "";
    static const char *const SUFFIXES[] = {"k", "M", "G"};
    for (int i = 0; units && i < 3 && fabs(value) >= 1000; i++) {
        value /= 1000;
        suffix = SUFFIXES[i];
    }
    if (precision < 0)
        snprintf(text, sizeof text, "%g%s", value, suffix);
    else
        snprintf(text, sizeof text, "%.*f%s", precision, value, suffix);
    printf(" %10s", text);
}

static void print_row(const Group *group, double longest) {
    print_key(group->key);
    for (const char *column = columns; *column; column++) {
        if (*column == 'n')
            printf(" %10ld", group->count);
        else if (*column == 'x')
            printf("   %08x", (unsigned)group->checksum);
        else if (*column == 'p')
            printf(" %9.1f%%", statistic(group, 'p'));
        else
            print_number(statistic(group, *column));
    }
    long bar = longest > 0 ? lrint(fabs(group->sum) / longest * bar_width) : 0;
    if (bar > 0)
        putchar(' ');
    while (bar-- > 0)
        putchar(group->sum < 0 ? '-' : '#');
    putchar('\n');
}

static void print_table(void) {
    if (header) {
        print_key(key_title);
        for (const char *column = columns; *column; column++)
            printf(" %10s", TITLES[strchr(COLUMNS, *column) - COLUMNS]);
        putchar('\n');
    }
    if (!group_count)
        return;
    for (long i = 0; i < group_count; i++)
        qsort(groups[i]->values, groups[i]->count, sizeof(double), compare_values);
    qsort(groups, group_count, sizeof *groups, compare_groups);
    long shown = rows >= 0 && rows < group_count ? rows : group_count;
    double longest = 0;
    for (long i = 0; i < shown; i++)
        longest = fmax(longest, fabs(groups[i]->sum));
    for (long i = 0; i < shown; i++)
        print_row(groups[i], longest);
    if (shown < group_count)
        printf("(%ld more)\n", group_count - shown);
    if (with_total) {
        qsort(total.values, total.count, sizeof(double), compare_values);
        print_row(&total, 0);
    }
}

static int number_between(int low, int high) {
    int number = atoi(optarg);
    if (number < low || number > high)
        fail("out of range", optarg);
    return number;
}

static void read_options(int argc, char **argv) {
    for (int option; (option = getopt(argc, argv, "Hb:d:f:g:ik:n:o:p:qrs:tuw:")) != -1;) {
        switch (option) {
        case 'H': header = 1; break;
        case 'b': bar_width = number_between(0, MAX_WIDTH); break;
        case 'd': delimiter = strcmp(optarg, "\\t") == 0 ? '\t' : *optarg; break;
        case 'f': value_field = number_between(-MAX_FIELDS, MAX_FIELDS); break;
        case 'g': glob = optarg; break;
        case 'i': fold = 1; break;
        case 'k': key_field = number_between(-MAX_FIELDS, MAX_FIELDS); break;
        case 'n': rows = atoi(optarg); break;
        case 'o':
            if (optarg[strspn(optarg, COLUMNS)])
                fail("no such column", optarg + strspn(optarg, COLUMNS));
            columns = optarg;
            break;
        case 'p': precision = number_between(0, 17); break;
        case 'q': quoted = 1; break;
        case 'r': reverse = 1; break;
        case 's':
            order = *optarg;
            if (order != 'k' && !strchr(COLUMNS, order))
                fail("no such column", optarg);
            break;
        case 't': with_total = 1; break;
        case 'u': units = 1; break;
        case 'w': key_width = number_between(1, MAX_WIDTH); break;
        default: fail("usage", "tally [OPTION] FILE");
        }
    }
    if (!columns)
        columns = value_field ? "nsa" : "n";
}

int main(int argc, char **argv) {
    read_options(argc, argv);
    if (optind == argc)
        read_file("-");
    for (int i = optind; i < argc; i++)
        read_file(argv[i]);
    print_table();
    return status;
}
