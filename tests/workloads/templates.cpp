// Takes a compiler several seconds, most of them in template instantiation.
#include <algorithm>
#include <functional>
#include <map>
#include <regex>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#ifndef KINDS
#define KINDS 12
#endif

template <int N> struct Key {
    int value;
    bool operator<(const Key &other) const
    {
        return value < other.value;
    }
};

template <int N> static size_t work(const std::string &text)
{
    std::map<Key<N>, std::vector<std::variant<Key<N>, std::string>>> groups;
    std::unordered_map<std::string, std::function<Key<N>(int)>> makers;
    makers[text] = [](int value) { return Key<N>{value}; };
    std::vector<Key<N>> keys(text.size(), makers[text](N));
    std::stable_sort(keys.begin(), keys.end());
    for (const auto &key : keys)
        groups[key].emplace_back(text);
    return groups.size();
}

template <int... N> static size_t all(const std::string &text, std::integer_sequence<int, N...>)
{
    return (work<N>(text) + ...);
}

size_t run(const std::string &text)
{
    return all(text, std::make_integer_sequence<int, KINDS>()) + std::regex_search(text, std::regex("a+"));
}
