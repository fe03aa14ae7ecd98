#include "driver/launch/pickle.h"

#include <cstring>

#include "support/input.h"

namespace wavecast {
namespace {

// The comments give the opcodes' names in Python's pickletools.
class PickleReader {
 public:
  explicit PickleReader(std::string_view bytes) : rest_(bytes), other_(make({})) {}

  Pickle read() && {
    if (!rest_.starts_with('\x80')) refuse("its pickle is of no protocol from 2 to 5; save it with the default one");
    for (uint64_t steps = 0; !rest_.starts_with('.'); ++steps) {  // STOP
      if (steps == kMostSteps) refuse("its pickle has more than {} steps, the limit", kMostSteps);
      const auto opcode = static_cast<uint8_t>(number(1));
      if (!read_plain_value(opcode) && !build(opcode) && !rearrange(opcode))
        refuse("its pickle has the opcode {:#04x}, which tensors and plain values do not need", opcode);
    }
    pickle_.root = pop();
    return std::move(pickle_);
  }

 private:
  using Kind = Pickled::Kind;
  static constexpr uint64_t kMostSteps = 4'000'000;

  static void check(bool holds) {
    if (!holds) refuse("its pickle is damaged");
  }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) refuse("its pickle is truncated");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(size_t bytes) {
    uint64_t value = 0;
    std::memcpy(&value, take(bytes).data(), bytes);
    return value;
  }

  Pickled* make(Pickled value) { return &pickle_.values.emplace_back(std::move(value)); }
  Pickled* text(std::string_view bytes) { return make({.kind = Kind::text, .text = bytes}); }
  Pickled* integer(uint64_t bits) { return make({.kind = Kind::integer, .number = static_cast<int64_t>(bits)}); }

  Pickled* line() {
    Pickled* const read = text(take(rest_.find('\n')));
    take(1);
    return read;
  }

  Pickled* signed_integer(uint64_t bytes) {
    if (bytes > 8) return skip(bytes);
    const uint64_t sign = bytes == 0 ? 0 : uint64_t{1} << (8 * bytes - 1);
    return integer((number(bytes) ^ sign) - sign);
  }

  Pickled* skip(uint64_t bytes) {
    take(bytes);
    return other_;
  }

  bool push(Pickled* value) {
    stack_.push_back(value);
    return true;
  }

  [[nodiscard]] size_t above_mark() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  [[nodiscard]] Pickled* top() const {
    check(above_mark() > 0);
    return stack_.back();
  }

  std::vector<Pickled*> pop(size_t count) {
    check(count <= above_mark());
    std::vector<Pickled*> popped(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }

  Pickled* pop() { return pop(1).front(); }

  std::vector<Pickled*> pop_to_mark() {
    check(!marks_.empty());
    std::vector<Pickled*> popped = pop(above_mark());
    marks_.pop_back();
    return popped;
  }

  bool push_sequence(std::vector<Pickled*> items) {
    return push(make({.kind = Kind::sequence, .items = std::move(items)}));
  }

  bool push_global(std::vector<Pickled*> names) {
    check(names[0]->kind == Kind::text && names[1]->kind == Kind::text);
    return push(make({.kind = Kind::global, .items = std::move(names)}));
  }

  bool push_call(const std::vector<Pickled*>& parts) {
    check(parts[1]->kind == Kind::sequence);
    return push(make({.kind = Kind::call, .callee = parts[0], .arguments = parts[1]}));
  }

  bool add(Kind container, const std::vector<Pickled*>& items) {
    Pickled& target = *top();
    if (target.kind == Kind::call && container == Kind::sequence) return true;
    check(target.kind == container || target.kind == Kind::call);
    check(container == Kind::sequence || items.size() % 2 == 0);
    target.items.insert(target.items.end(), items.begin(), items.end());
    return true;
  }

  bool remember(uint64_t index) {
    check(index < kMostSteps);
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = top();
    return true;
  }

  bool recall(uint64_t index) {
    check(index < memo_.size() && memo_[index] != nullptr);
    return push(memo_[index]);
  }

  bool read_plain_value(uint8_t opcode) {
    switch (opcode) {
      case 'N':                                           // NONE
      case 0x8f: return push(other_);                     // EMPTY_SET
      case 0x88: return push(integer(1));                 // NEWTRUE
      case 0x89: return push(integer(0));                 // NEWFALSE
      case 'K': return push(integer(number(1)));          // BININT1
      case 'M': return push(integer(number(2)));          // BININT2
      case 'J': return push(signed_integer(4));           // BININT
      case 0x8a: return push(signed_integer(number(1)));  // LONG1
      case 0x8b: return push(signed_integer(number(4)));  // LONG4
      case 'G': return push(skip(8));                     // BINFLOAT
      case 'U':                                           // SHORT_BINSTRING
      case 0x8c: return push(text(take(number(1))));      // SHORT_BINUNICODE
      case 'T':                                           // BINSTRING
      case 'X': return push(text(take(number(4))));       // BINUNICODE
      case 0x8d: return push(text(take(number(8))));      // BINUNICODE8
      case 'C': return push(skip(number(1)));             // SHORT_BINBYTES
      case 'B': return push(skip(number(4)));             // BINBYTES
      case 0x8e:                                          // BINBYTES8
      case 0x96: return push(skip(number(8)));            // BYTEARRAY8
      default: return false;
    }
  }

  bool build(uint8_t opcode) {
    switch (opcode) {
      case ')':                                                                   // EMPTY_TUPLE
      case ']': return push_sequence({});                                         // EMPTY_LIST
      case 0x85:                                                                  // TUPLE1
      case 0x86:                                                                  // TUPLE2
      case 0x87: return push_sequence(pop(opcode - 0x84));                        // TUPLE3
      case 't': return push_sequence(pop_to_mark());                              // TUPLE
      case '}': return push(make({.kind = Kind::dict}));                          // EMPTY_DICT
      case 'a': return add(Kind::sequence, pop(1));                               // APPEND
      case 'e': return add(Kind::sequence, pop_to_mark());                        // APPENDS
      case 's': return add(Kind::dict, pop(2));                                   // SETITEM
      case 'u': return add(Kind::dict, pop_to_mark());                            // SETITEMS
      case 'c': return push_global({line(), line()});                             // GLOBAL
      case 0x93: return push_global(pop(2));                                      // STACK_GLOBAL
      case 'R':                                                                   // REDUCE
      case 0x81: return push_call(pop(2));                                        // NEWOBJ
      case 0x92: return push_call(pop(3));                                        // NEWOBJ_EX
      case 'Q': return push(make({.kind = Kind::external, .arguments = pop()}));  // BINPERSID
      default: return false;
    }
  }

  bool rearrange(uint8_t opcode) {
    switch (opcode) {
      case 'q': return remember(number(1));                    // BINPUT
      case 'r': return remember(number(4));                    // LONG_BINPUT
      case 0x94: return remember(memo_.size());                // MEMOIZE
      case 'h': return recall(number(1));                      // BINGET
      case 'j': return recall(number(4));                      // LONG_BINGET
      case 0x91: pop_to_mark(); return push(other_);           // FROZENSET
      case 0x80: take(1); return true;                         // PROTO
      case 0x95: take(8); return true;                         // FRAME
      case '(': marks_.push_back(stack_.size()); return true;  // MARK
      case '0':                                                // POP
      case 'b': pop(); return true;                            // BUILD, whose attributes are not kept
      case '1':                                                // POP_MARK
      case 0x90: pop_to_mark(); return true;                   // ADDITEMS
      default: return false;
    }
  }

  std::string_view rest_;
  Pickle pickle_;
  Pickled* other_;
  std::vector<Pickled*> stack_, memo_;
  std::vector<size_t> marks_;
};

}  // namespace

Pickle read_pickle(std::string_view bytes) { return PickleReader(bytes).read(); }

}  // namespace wavecast
