/* Linked into the disturbed build of a program, beside ASan. It puts red zones around what ASan
 * leaves bare, so that an access outside argv, the environment or a table of ctype.h is reported.
 *
 * It is compiled with the project's own flags, so it keeps to C89 and includes no header. */

typedef __SIZE_TYPE__ size_type;

void *malloc(size_type size);
void *memcpy(void *to, const void *from, size_type size);
size_type strlen(const char *text);
extern char **environ;

void __asan_poison_memory_region(const volatile void *start, size_type size);
void *__asan_region_is_poisoned(void *start, size_type size);

int __real_main(int argc, char **argv, char **envp);
const unsigned short **__real___ctype_b_loc(void);
size_type __real_fwrite(const void *bytes, size_type size, size_type count, void *stream);

const char *__asan_default_options(void) {
    return "redzone=2048:max_redzone=2048:malloc_fill_byte=85:max_malloc_fill_size=67108864:"
           "detect_stack_use_after_return=1:detect_leaks=0:allocator_may_return_null=1";
}

/* Copies a list that ends in a null pointer, and each string in it, to the heap. */
static char **on_the_heap(char **strings) {
    size_type count = 0;
    size_type i;
    char **copy;
    while (strings[count])
        count++;
    copy = malloc((count + 1) * sizeof *copy);
    for (i = 0; i < count; i++) {
        size_type size = strlen(strings[i]) + 1;
        copy[i] = memcpy(malloc(size), strings[i], size);
    }
    copy[count] = 0;
    return copy;
}

/* Leaves a pattern where the program's frames will lie, for compilers that cannot fill locals. */
__attribute__((noinline, no_sanitize_address)) static void fill_the_stack(void) {
    volatile unsigned char frames[1 << 16];
    size_type i;
    for (i = 0; i < sizeof frames; i++)
        frames[i] = 85;
}

int __wrap_main(int argc, char **argv, char **envp) {
    environ = on_the_heap(environ);
    argv = on_the_heap(argv);
    fill_the_stack();
    return __real_main(argc, argv, environ);
}

/* The macros of ctype.h index a table that is valid from -128 to 255. */
enum { BELOW_ZERO = 128, CLASSES = 384, FENCE = 1 << 17 };

const unsigned short **__wrap___ctype_b_loc(void) {
    static unsigned short fenced[FENCE + CLASSES + FENCE] __attribute__((aligned(8)));
    static const unsigned short *copy = fenced + FENCE + BELOW_ZERO;
    static const unsigned short *copied;
    const unsigned short *table = *__real___ctype_b_loc();
    /* The table changes with the locale. */
    if (table != copied) {
        memcpy(fenced + FENCE, table - BELOW_ZERO, CLASSES * sizeof *table);
        __asan_poison_memory_region(fenced, FENCE * sizeof *table);
        __asan_poison_memory_region(fenced + FENCE + CLASSES, FENCE * sizeof *table);
        copied = table;
    }
    return &copy;
}

/* ASan checks only the bytes that were written, and with an absurd size none is. */
size_type __wrap_fwrite(const void *bytes, size_type size, size_type count, void *stream) {
    const size_type most = (size_type)-1;
    size_type left = count && size > most / count ? most : size * count;
    char *next = (char *)bytes;
    while (left > 0) {
        size_type step = left < 4096 ? left : 4096;
        volatile char *outside = __asan_region_is_poisoned(next, step);
        if (outside)
            return *outside;
        next += step;
        left -= step;
    }
    return __real_fwrite(bytes, size, count, stream);
}
