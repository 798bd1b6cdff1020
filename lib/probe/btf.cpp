#include "btf.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <cerrno>

#include "registers.h"
#include "sonde/bpf/object.h"

namespace sonde::probe {
namespace {

class BtfType final : public Type {
 public:
  BtfType(std::shared_ptr<const KernelTypes> kernel, uint32_t id) : kernel_(std::move(kernel)), id_(id) {}

  Kind kind() const override {
    const btf_type* type = resolved();
    if (btf_is_int(type)) return btf_int_encoding(type) & BTF_INT_SIGNED ? Kind::kSigned : Kind::kUnsigned;
    if (btf_is_any_enum(type)) return btf_kflag(type) ? Kind::kSigned : Kind::kUnsigned;
    if (btf_is_ptr(type)) return Kind::kPointer;
    if (btf_is_array(type)) return Kind::kArray;
    if (btf_is_float(type)) return Kind::kFloat;
    return btf_is_composite(type) || btf_is_fwd(type) ? Kind::kRecord : Kind::kVoid;
  }

  uint64_t size() const override { return std::max<int64_t>(btf__resolve_size(kernel_->types(), id_), 0); }

  std::string name() const override {
    const btf_type* type = at(id_);
    const std::string_view own = text(type->name_off);
    if (btf_is_ptr(type)) return element()->name() + '*';
    if (btf_is_array(type)) return element()->name() + "[]";
    if (btf_is_mod(type)) return other(type->type)->name();
    if (btf_is_func_proto(type)) return "(function_type)";
    if (btf_is_union(type)) return fmt::format("union {}", own);
    if (btf_is_struct(type) || btf_is_fwd(type)) return fmt::format("struct {}", own);
    if (btf_is_any_enum(type)) return fmt::format("enum {}", own);
    return std::string(own.empty() ? "void" : own);
  }

  TypeRef element() const override {
    const btf_type* type = resolved();
    return other(btf_is_array(type) ? btf_array(type)->type : type->type);
  }

  std::optional<Member> member(std::string_view name) const override {
    const btf_type* type = resolved();
    for (uint32_t index = 0; btf_is_composite(type) && index < btf_vlen(type); ++index) {
      const btf_member& entry = btf_members(type)[index];
      const uint64_t bit_offset = btf_member_bit_offset(type, index);
      if (entry.name_off != 0 && text(entry.name_off) == name)
        return Member{other(entry.type), bit_offset, btf_member_bitfield_size(type, index)};
      std::optional<Member> inner = entry.name_off == 0 ? other(entry.type)->member(name) : std::nullopt;
      if (!inner) continue;
      inner->bit_offset += bit_offset;
      return inner;
    }
    return std::nullopt;
  }

 private:
  // The kernel has checked every id and offset.
  const btf_type* at(uint32_t id) const { return btf__type_by_id(kernel_->types(), id); }
  std::string_view text(uint32_t offset) const { return btf__name_by_offset(kernel_->types(), offset); }
  TypeRef other(uint32_t id) const { return std::make_shared<BtfType>(kernel_, id); }
  const btf_type* resolved() const {
    const btf_type* type = at(id_);
    while (btf_is_mod(type) || btf_is_typedef(type)) type = at(type->type);
    return type;
  }

  std::shared_ptr<const KernelTypes> kernel_;
  uint32_t id_;
};

}  // namespace

KernelTypes::~KernelTypes() { btf__free(types_); }

Result<std::shared_ptr<const KernelTypes>> KernelTypes::load(const std::string& module,
                                                             std::shared_ptr<const KernelTypes> base) {
  libbpf_set_print(nullptr);
  const std::string path = module.empty() ? bpf::kBtfPath : "/sys/kernel/btf/" + module;
  btf* const types = btf__parse_raw_split(path.c_str(), base ? base->types_ : nullptr);
  if (!types)
    return system_error(errno, "the kernel has no DWARF here, and {} cannot be read", path)
        .with_hint("install its debug package, or write arg1, arg2 and so on");
  return std::shared_ptr<const KernelTypes>(new KernelTypes(types, std::move(base)));
}

Status describe_from_btf(const std::shared_ptr<const KernelTypes>& kernel, const std::string& function, Scope& scope) {
  const btf* const types = kernel->types();
  const int32_t id = btf__find_by_name_kind(types, function.c_str(), BTF_KIND_FUNC);
  if (id < 0)
    return fail("the kernel's BTF does not describe {}", function)
        .with_hint("install the kernel's debug package, or write registers, as in %di");
  const btf_type* const signature = btf__type_by_id(types, btf__type_by_id(types, id)->type);
  scope.result = std::make_shared<BtfType>(kernel, signature->type);
  if (scope.is_return) return {};
  if (!scope.has_arguments_in_place)
    return fail("without DWARF, a kernel function's variables are known only at its entry")
        .with_hint("install the kernel's debug package, or name its vmlinux with -k");
  bool is_in_step = true;  // each parameter so far has taken one register
  for (uint32_t index = 0; index < btf_vlen(signature); ++index) {
    const btf_param& parameter = btf_params(signature)[index];
    if (parameter.type == 0) break;  // "..."
    const TypeRef type = std::make_shared<BtfType>(kernel, parameter.type);
    is_in_step &= type->size() <= sizeof(uint64_t);
    scope.variables.push_back({btf__name_by_offset(types, parameter.name_off), type,
                               is_in_step ? argument_at_entry(index, scope.machine) : Fetch(), /*is_parameter=*/true});
  }
  return {};
}

}  // namespace sonde::probe
