#include "devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "tegel/arch/opencl/protocol.hpp"

// What the drivers offer, and whether Tegel can use it.
namespace tegel::opencl {
namespace {

using detail::refuse;
using detail::text;

/// No device gets more than sm_90, so that what runs here also runs on the CPU.
constexpr Index most_shared_bytes = Index{227} * 1024;

bool holds(const std::string& list, const char* word) { return list.find(word) != std::string::npos; }

/// Whether the device lists SPIR-V 1.`minor` or a later version.
bool takes_spirv(Handle device, char minor) {
  const std::string languages = ask_list(cl().GetDeviceInfo, device, device_languages);
  for (; minor <= '9'; ++minor) {
    if (holds(languages, (std::string("SPIR-V_1.") + minor).c_str())) return true;
  }
  return false;
}

std::string missing_features(Handle device) {
  std::string missing;
  const auto need = [&](bool present, const char* feature) {
    if (!present) missing += text(missing.empty() ? "" : ", ", feature);
  };
  need(ask_list(cl().GetDeviceInfo, device, device_version) >= "OpenCL 2.1", "OpenCL 2.1");
  need(takes_spirv(device, '2'), "SPIR-V 1.2");
  need(ask(cl().GetDeviceInfo, Flags{0}, device, device_svm) != 0, "shared virtual memory (SVM)");
  // OpenCL 2 has these, and does not know the question.
  need(ask(cl().GetDeviceInfo, Count{1}, device, device_generic_pointers) != 0, "the generic address space");
  need(ask(cl().GetDeviceInfo, Count{0}, device, device_address_bits) == 64, "64-bit addresses");
  need(ask_list(cl().GetDeviceInfo, device, device_profile) != "EMBEDDED_PROFILE" ||
           holds(ask_list(cl().GetDeviceInfo, device, device_extensions), "cles_khr_int64"),
       "64-bit integers");
  return missing;
}

/// A CPU's driver may imitate sub-groups with barriers for the whole block, as PoCL does, so only GPUs are trusted.
bool has_warps(Handle device, bool is_gpu) {
  const char* const setting = std::getenv("TEGEL_OPENCL_WARPS");  // NOLINT(concurrency-mt-unsafe)
  const std::string chosen = setting != nullptr ? setting : "";
  if (!chosen.empty() && chosen != "sub-groups" && chosen != "local-memory")
    refuse<DeviceError>("TEGEL_OPENCL_WARPS is \"", chosen, "\", but must be sub-groups or local-memory");
  const std::string extensions = ask_list(cl().GetDeviceInfo, device, device_extensions);
  const auto widths = ask_list<std::vector<Size>>(cl().GetDeviceInfo, device, device_sub_group_sizes);
  return (chosen.empty() ? is_gpu : chosen == "sub-groups") && takes_spirv(device, '3') &&
         holds(extensions, "cl_khr_subgroup_shuffle") && holds(extensions, "cl_khr_subgroup_ballot") &&
         (widths.empty() || std::count(widths.begin(), widths.end(), 32) > 0);
}

Offer describe(Handle platform, Handle handle, std::size_t ordinal) {
  const auto wide = [&](Count question) {
    return static_cast<Index>(ask(cl().GetDeviceInfo, Flags{0}, handle, question));
  };
  Offer offer;
  offer.handle = handle;
  offer.driver = text(ask_list(cl().GetPlatformInfo, platform, platform_name), " ",
                      ask_list(cl().GetDeviceInfo, handle, driver_version));
  offer.is_gpu = (wide(device_type) & device_type_gpu) != 0;
  offer.features = features_of(handle);
  offer.has_warps = has_warps(handle, offer.is_gpu);
  if (const std::string missing = missing_features(handle); !missing.empty())
    offer.problem = text("its driver lacks ", missing, "; ", setup_advice);

  Device& device = offer.device;
  device.kind = DeviceKind::opencl;
  device.id = text("opencl:", ordinal);
  device.name = ask_list(cl().GetDeviceInfo, handle, device_name);
  device.compute_units = static_cast<int>(ask(cl().GetDeviceInfo, Count{1}, handle, device_units));
  device.memory_bytes = wide(device_memory_bytes);
  device.cache_bytes = offer.is_gpu ? wide(device_cache_bytes) : 0;
  device.blocks_make_progress = false;
  device.has_doubles = offer.features.doubles && offer.features.wide_atomics;

  Device::Limits& limits = device.limits;
  limits.threads = static_cast<int>(std::min<Index>(wide(device_threads), hooks::opencl::max_threads));
  const auto sizes = ask_list<std::vector<Size>>(cl().GetDeviceInfo, handle, device_block_size);
  for (std::size_t axis = 0; axis < 3 && axis < sizes.size(); ++axis)
    limits.block_size[axis] = static_cast<int>(std::min<Size>(sizes[axis], limits.block_size[axis]));
  limits.shared_bytes =
      std::clamp<Index>(wide(device_local_bytes) - hooks::opencl::collective_bytes, 0, most_shared_bytes);
  return offer;
}

template <class Query, class... Subject>
std::vector<Handle> handles(Query query, Subject... subject) {
  Count count = 0;
  if (query(subject..., 0, nullptr, &count) != 0) return {};
  std::vector<Handle> found(count);
  if (count == 0 || query(subject..., count, found.data(), nullptr) != 0) return {};
  return found;
}

std::vector<Offer> survey() {
  const std::vector<Handle> platforms = handles(cl().GetPlatformIDs);
  if (platforms.empty())
    refuse<DeviceError>("there is no OpenCL driver, or none loads (OCL_ICD_DEBUG=1 shows why); ", setup_advice);
  std::vector<Offer> found;
  for (Handle platform : platforms) {
    for (Handle device : handles(cl().GetDeviceIDs, platform, device_type_all))
      found.push_back(describe(platform, device, found.size()));
  }
  if (found.empty()) refuse<DeviceError>("no OpenCL driver has found a device; ", setup_advice);
  return found;
}

/// Never destroyed, since a queue may end after main.
const std::vector<Offer>& offers() {
  static const auto* const all = new std::vector<Offer>(survey());
  return *all;
}

const Offer& choose(int ordinal) {
  const std::vector<Offer>& all = offers();
  if (ordinal >= static_cast<int>(all.size()))
    refuse<DeviceError>("no such device: opencl:", ordinal, "; there are opencl:0 to opencl:", all.size() - 1);
  const auto merit = [](const Offer& offer) { return offer.problem.empty() ? 1 + int{offer.is_gpu} : 0; };
  const auto lesser = [&](const Offer& a, const Offer& b) { return merit(a) < merit(b); };
  const Offer& offer = ordinal >= 0 ? all[ordinal] : *std::max_element(all.begin(), all.end(), lesser);
  if (!offer.problem.empty())
    refuse<DeviceError>(offer.device.id, " (", offer.device.name, ", ", offer.driver,
                        ") cannot be used: ", offer.problem);
  return offer;
}

}  // namespace
}  // namespace tegel::opencl

const tegel::hooks::opencl::Found& tegel::hooks::opencl::find_device(int ordinal) {
  return tegel::opencl::choose(ordinal);
}

std::vector<tegel::hooks::opencl::Found> tegel::hooks::opencl::list_devices(std::string& why_none) {
  try {
    return {tegel::opencl::offers().begin(), tegel::opencl::offers().end()};
  } catch (const DeviceError& error) {
    why_none = error.what();
    return {};
  }
}
