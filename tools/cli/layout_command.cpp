#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "sim/dtype.h"
#include "tools/cli/command.h"
#include "tools/layout/conflicts.h"
#include "tools/layout/gluon.h"
#include "tools/report/json.h"
#include "tools/report/page.h"

namespace wavecast::cli {
namespace {

namespace json = boost::json;

class LayoutReport {
 public:
  explicit LayoutReport(const layout::Shape& shape) : shape_(shape) {
    json_["shape"] = json::array(shape.values, shape.values + shape.rank);
  }

  void add_registers(const layout::RegisterLayout& tile) {
    add_bases("register", tile.reg);
    add_bases("lane", tile.lane);
    add_bases("warp", tile.wave);
  }

  void add_lds(const layout::LdsLayout& lds) {
    add_bases("offset", lds.element.part(0, lds.bits_in_partition()));
    add_bases("partition", lds.element.part(lds.bits_in_partition()), lds.partition_bits != 0);
    json::array& paddings = json_["padding"].emplace_array();
    for (const layout::Padding& padding : std::span(lds.paddings).first(lds.padding_count)) {
      paddings.push_back(json::array{padding.interval, padding.amount});
      page_.row("padding", fmt::format("{} after every {}", counted(padding.amount, "element"), padding.interval));
    }
  }

  void add_size(const layout::LdsLayout& lds, int element_bits) {
    const int64_t bytes = (lds.partition_size() << lds.partition_bits) * element_bits / 8;
    json_["lds_bytes"] = bytes;
    page_.row("LDS", counted(bytes, "byte"));
  }

  void add_transfer(const char* name, const TileTransfer& transfer) {
    const uint32_t ways = transfer.cost.worst_ways;
    json_[name] = {{"bytes_per_lane", transfer.bytes},
                   {"transposing", transfer.transposing},
                   {"instructions", transfer.instructions},
                   {"conflict_ways", ways},
                   {"conflict_cycles", transfer.cost.conflict_cycles}};
    if (name == std::string_view("read")) json_["conflict_ways"] = ways;
    page_.row(name, fmt::format("{} of {} per lane; {}",
                                counted(transfer.instructions,
                                        transfer.transposing ? "transposing instruction" : "instruction"),
                                counted(transfer.bytes, "byte"),
                                ways == 1 ? "no bank conflicts" : fmt::format("{}-way bank conflicts", ways)));
  }

  [[nodiscard]] Outcome outcome() const { return {page_.text(), json_}; }

 private:
  void add_bases(const char* name, const layout::LinearMap& map, bool shown = true) {
    json::array bases;
    std::vector<std::string> texts;
    for (const uint32_t element : std::span(map.bases).first(map.size)) {
      json::array point;
      for (int dim = 0; dim < shape_.rank; ++dim) point.emplace_back(shape_.coordinate(element, dim));
      texts.push_back(json::serialize(point));
      bases.push_back(std::move(point));
    }
    json_[name] = std::move(bases);
    if (shown) page_.row(name, texts.empty() ? "none" : join(texts, " "));
  }

  layout::Shape shape_;
  Page page_;
  json::object json_{{"schema", kJsonSchema}};
};

void check_fits(const layout::RegisterLayout& tile, const Arch& arch) {
  const int64_t lanes = int64_t{1} << tile.lane.size, threads = lanes << tile.wave.size;
  if (lanes != wave_size(arch.target)) {
    refuse("the layout has {} lanes, and a wave of {} has {}", lanes, arch.name, wave_size(arch.target));
  }
  if (threads > arch.waves.threads_per_workgroup) {
    refuse("the layout has {} threads, and a workgroup of {} at most {}", threads, arch.name,
           arch.waves.threads_per_workgroup);
  }
}

Outcome run(const Arguments& arguments) {
  if (!arguments.has("shape")) refuse("a layout needs the tile's --shape, such as 64x64");
  const layout::Shape shape = parse_shape(arguments.text("shape"));
  std::optional<Arch> arch;
  if (arguments.has("arch")) arch = load_arch(arguments.text("arch"), arguments.list("set"));
  const DType& type =
      DType::named(arguments.has("dtype") ? arguments.text("dtype") : "f16", arch ? arch->target : Target::gfx950);
  const int element_bits = 8 * type.bytes / type.packed;

  LayoutReport report(shape);
  if (!arguments.has("shared") && is_lds_layout(arguments.operand())) {
    const layout::LdsLayout lds = parse_lds_layout(arguments.operand(), shape);
    report.add_lds(lds);
    if (arguments.has("dtype")) report.add_size(lds, element_bits);
    return report.outcome();
  }
  const layout::RegisterLayout tile = parse_register_layout(arguments.operand(), shape);
  if (arch) check_fits(tile, *arch);
  report.add_registers(tile);
  if (!arguments.has("shared")) return report.outcome();
  if (!arch) refuse("bank conflicts depend on the machine; name one with --arch");
  const layout::LdsLayout lds = parse_lds_layout(arguments.text("shared"), shape);
  report.add_lds(lds);
  report.add_size(lds, element_bits);
  report.add_transfer("read", lds_transfer(tile, lds, element_bits, false, *arch));
  report.add_transfer("write", lds_transfer(tile, lds, element_bits, true, *arch));
  return report.outcome();
}

const Registration kLayout(
    {"layout", "EXPR", "Show which register, lane and wave holds each element, and bank conflicts",
     "EXPR is a register or LDS layout as Gluon writes it. Each basis is the element that one bit of a register's, "
     "lane's or wave's number stands for.\n\n"
     "Example: wavecast layout 'BlockedLayout([1, 8], [8, 8], [4, 1], [1, 0])' --arch gfx950 --shape 64x64",
     [](Options& options) {
       options.machine()
           .value("shape", "ROWSxCOLUMNS", "the tile")
           .value("shared", "EXPR", "an LDS layout; adds the accesses that move the tile, and their bank conflicts")
           .value("dtype", "DTYPE", "the element type (default f16)");
     },
     run});

}  // namespace
}  // namespace wavecast::cli
