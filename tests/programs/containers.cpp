// Much inlined template code, lambdas and a local class, for comparing debug data readers.
#include <algorithm>
#include <cstdio>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

namespace shop
{
template <typename Key> struct Ledger {
    std::map<Key, std::vector<long>> entries;
    std::unordered_map<Key, long> totals;

    __attribute__((noinline)) void add(const Key &key, long amount)
    {
        entries[key].push_back(amount);
        totals[key] += amount;
    }

    __attribute__((noinline)) std::string report()
    {
        struct Line {
            __attribute__((noinline)) static void write(std::ostream &out, long amount)
            {
                out << amount << '\n';
            }
        };
        std::ostringstream out;
        for (auto &entry : entries) {
            std::sort(entry.second.begin(), entry.second.end(),
                      [](long a, long b) { return a % 7 < b % 7; });
            Line::write(out, entry.second.front() + totals.at(entry.first));
        }
        return out.str();
    }
};
} // namespace shop

int main(int argc, char **argv)
{
    shop::Ledger<std::string> by_name;
    shop::Ledger<int> by_number;
    for (int i = 0; i < argc * 1000; i++) {
        by_name.add(argv[i % argc] + std::to_string(i % 13), i);
        by_number.add(i % 17, i);
    }
    std::puts((by_name.report() + by_number.report()).c_str());
}
