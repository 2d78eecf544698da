#include "profile/index.h"
#include "stacktop/base/buffer.h"
#include "stacktop/base/text.h"
#include "symbols/demangle.h"
#include "unit.h"

static void assert_demangled(const char *symbol, const char *expected)
{
    AUTO_FREE char *name = demangle_symbol(symbol);
    assert_string_equal(name, expected);
}

TEST(languages)
{
    assert_demangled("main", "main");
    assert_demangled("", "");
    assert_demangled("_Zbroken", "_Zbroken");
    assert_demangled("_ZN4shop6Ledger3addERKil", "shop::Ledger::add(int const&, long)");
    assert_demangled("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_demangled("_RNvNtCs1234_5words4text5tally", "words::text::tally");
    assert_demangled("_D5words5tallyFiZi", "words.tally(int)");
}

TEST(clones_and_versions_join_their_function)
{
    assert_demangled("parse.cold", "parse");
    assert_demangled("parse.constprop.0.isra.0", "parse");
    assert_demangled("_Z5parsei.part.0.cold", "parse(int)");
    assert_demangled("memcpy@@GLIBC_2.14", "memcpy");
    assert_demangled("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write");
    assert_demangled("__GI___libc_write", "__libc_write");
    assert_demangled("main._omp_fn.0", "main._omp_fn.0");
    assert_demangled("sort.partition", "sort.partition");
}

/* f<Pair<Pair<..., ...>, Pair<..., ...>>>(), where each level refers back to the one within. */
static char *doubling_symbol(unsigned depth)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    struct buffer symbol = {0};
    buffer_add_text(&symbol, "_Z4deepI4PairI");
    for (unsigned level = 1; level < depth; level++)
        buffer_add_text(&symbol, "S0_I");
    buffer_add_text(&symbol, "iiE");
    for (unsigned level = 1; level < depth; level++)
        buffer_printf(&symbol, "S%s%c_E", level >= 36 ? "1" : "", digits[level % 36]);
    buffer_add_text(&symbol, "Evv");
    return buffer_text(&symbol);
}

TEST(exponential_names_are_bounded)
{
    for (unsigned depth = 2; depth <= 60; depth++) {
        AUTO_FREE char *symbol = doubling_symbol(depth);
        AUTO_FREE char *name = demangle_symbol(symbol);
        AUTO_FREE char *brief = brief_name(name);
        assert_true(strlen(name) < PROFILE_MAX_NAME);
        assert_non_null(strstr(name, "deep<Pair<Pair<"));
        assert_string_equal(brief, "deep");
    }
}

TEST(long_symbols_are_demangled)
{
    AUTO_BUFFER struct buffer symbol = {0};
    buffer_add_text(&symbol, "_ZN");
    for (int i = 0; i < 300; i++)
        buffer_add_text(&symbol, "4nest");
    buffer_add_text(&symbol, "Ev");
    AUTO_FREE char *name = demangle_symbol(buffer_text(&symbol));
    assert_true(text_ends_with(name, "nest::nest()"));
}

TEST(brief_names)
{
    static const char *const cases[][2] = {
        {"shop::add(int const&, long)", "shop::add"},
        {"std::vector<int, std::allocator<int> >::size() const", "std::vector::size"},
        {"std::pair<int, int> const& std::max<int>(int, int)", "std::max"},
        {"decltype ((f)(1)) call<int>(int)", "call"},
        {"(anonymous namespace)::parse(char const*)", "parse"},
        {"report[abi:cxx11]() const &", "report"},
        {"Set<int>::operator()(int) const", "Set::operator()"},
        {"Set<int>::operator[](int)", "Set::operator[]"},
        {"Set<int>::operator->() const", "Set::operator->"},
        {"Set<int>::operator<(Set<int> const&)", "Set::operator<"},
        {"Set<int>::operator unsigned long() const", "Set::operator unsigned long"},
        {"std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<<"},
        {"bool operator==<int>(A<int>, A<int>)", "operator=="},
        {"operator delete[](void*)", "operator delete[]"},
        {"void cooperator<int>(int)", "cooperator"},
        {"void pick<((1)>(2))>(int)", "pick"},
        {"run(int)::{lambda(long)#1}::operator()(long) const", "run::{lambda#1}::operator()"},
        {"non-virtual thunk to Set<int>::add(int)", "non-virtual thunk to Set::add"},
        {"Set::size() const@plt", "Set::size@plt"},
        {"<words::Text<T> as words::Tally>::tally", "words::Text::tally"},
        {"<alloc::vec::Vec<<I as Iterator>::Item>>::push", "alloc::vec::Vec::push"},
        {"core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place"},
        {"main.(*Queue).Push", "main.(*Queue).Push"},
        {"main.(*Queue[go.shape.func()]).Push", "main.(*Queue).Push"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *brief = brief_name(cases[i][0]);
        assert_string_equal(brief, cases[i][1]);
    }
}

TEST(any_text_has_a_brief_name_that_is_no_longer)
{
    static const char *const pieces[] = {"<",  ">",          "(",        ")",     "[",    "]",
                                         "::", " ",          "operator", "f",     " as ", ".",
                                         "-",  "decltype (", "[abi:",    " const"};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        AUTO_BUFFER struct buffer text = {0};
        for (uint32_t left = 1 + random_below(&seed, 8); left; left--)
            buffer_add_text(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
        AUTO_FREE char *name = mem_strdup(buffer_text(&text));
        AUTO_FREE char *brief = brief_name(name);
        assert_in_range(strlen(brief), 1, strlen(name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(languages),
        cmocka_unit_test(clones_and_versions_join_their_function),
        cmocka_unit_test(exponential_names_are_bounded),
        cmocka_unit_test(long_symbols_are_demangled),
        cmocka_unit_test(brief_names),
        cmocka_unit_test(any_text_has_a_brief_name_that_is_no_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
