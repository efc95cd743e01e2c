#include "factory.hpp"

#include <openmm/KernelFactory.h>
#include <openmm/Platform.h>

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "kernel.hpp"

namespace sparticle_openmm {

namespace {

class factory : public OpenMM::KernelFactory {
 public:
  /// The first call registers it with the platform, which owns it from then on.
  static factory& instance() {
    static factory* const only = [] {
      OpenMM::Platform& platform = OpenMM::Platform::getPlatformByName(platform_name());
      auto* const made = new factory;
      platform.registerKernelFactory(nonbonded_kernel::Name(), made);
      return made;
    }();
    return *only;
  }

  void set_enabled(bool enabled) { enabled_ = enabled; }

  OpenMM::KernelImpl* createKernelImpl(std::string /*name*/, const OpenMM::Platform& platform,
                                       OpenMM::ContextImpl& context) const override {
    if (!enabled_) return make_stock_kernel(platform, context);
    return new listed_kernel{platform, context};
  }

  std::vector<report> reports(std::uintptr_t context) {
    const std::scoped_lock lock{mutex_};
    std::vector<report> found;
    for (auto [entry, end] = kernels_.equal_range(context); entry != end; ++entry)
      found.push_back(entry->second->status());
    return found;
  }

 private:
  using kernel_list = std::multimap<std::uintptr_t, const nonbonded_kernel*>;

  /// A kernel that is listed under its Context for as long as it lives.
  class listed_kernel : public nonbonded_kernel {
   public:
    listed_kernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : nonbonded_kernel{platform, context} {
      const std::scoped_lock lock{instance().mutex_};
      entry_ = instance().kernels_.emplace(reinterpret_cast<std::uintptr_t>(&context.getOwner()), this);
    }
    listed_kernel(const listed_kernel&) = delete;
    listed_kernel& operator=(const listed_kernel&) = delete;

    ~listed_kernel() override {
      const std::scoped_lock lock{instance().mutex_};
      instance().kernels_.erase(entry_);
    }

   private:
    kernel_list::iterator entry_;
  };

  std::atomic<bool> enabled_ = false;
  std::mutex mutex_;
  kernel_list kernels_;
};

}  // namespace

void set_enabled(bool enabled) { factory::instance().set_enabled(enabled); }

std::vector<report> reports(std::uintptr_t context) { return factory::instance().reports(context); }

}  // namespace sparticle_openmm
