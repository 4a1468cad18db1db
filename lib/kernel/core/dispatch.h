// SPDX-License-Identifier: GPL-3.0-or-later
// Highway's run-time dispatch, for a function template over the sample type.
#pragma once

#include "kernel/core/samples.h"

/// Follows the function, in HWY_NAMESPACE.
#define ADAPTEQ_INSTANTIATE(name)                                                                  \
    inline constexpr auto& name##_real = name<float>;                                              \
    inline constexpr auto& name##_complex = name<std::complex<float>>

/// In HWY_ONCE: defines dispatch_name<T>(), which returns the function for this CPU.
#define ADAPTEQ_EXPORT(name)                                                                       \
    HWY_EXPORT(name##_real);                                                                       \
    HWY_EXPORT(name##_complex);                                                                    \
    template <class T>                                                                             \
    static auto dispatch_##name()                                                                  \
    {                                                                                              \
        if constexpr (is_complex<T>)                                                               \
            return &HWY_DYNAMIC_DISPATCH(name##_complex);                                          \
        else                                                                                       \
            return &HWY_DYNAMIC_DISPATCH(name##_real);                                             \
    }
