// Python's pickles of protocols 2 to 5, as data. Where Python would import or call something, this only notes it.
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

namespace wavecast {

struct Pickled {
  enum class Kind : uint8_t {
    other,     // None, a float, bytes, a set or a huge integer
    integer,   // `number`; a bool too
    text,      // `text`
    sequence,  // a list or a tuple of `items`
    dict,      // `items` has each key, then its value
    global,    // `items` has the texts of a module and of a name in it
    call,      // of `callee` with the sequence `arguments`. `items` are set in the result, as in a dict
    external,  // `arguments` is its persistent id
  };

  Kind kind = Kind::other;
  int64_t number = 0;
  std::string_view text;
  std::vector<Pickled*> items;
  const Pickled *callee = nullptr, *arguments = nullptr;
};

// The values can share parts, and contain themselves. Their texts point into the pickle's bytes.
struct Pickle {
  std::deque<Pickled> values;
  const Pickled* root = nullptr;
};

Pickle read_pickle(std::string_view bytes);

}  // namespace wavecast
