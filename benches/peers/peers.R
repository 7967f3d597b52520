# Times the R peers on one workload, printing a line of JSON for each way of calling it.
#
# usage: Rscript peers.R TASK FOLDER QUANTILE...
#
# FOLDER is as for peers.py. Quantile answers are objectives, since an optimum need not be unique.
# Quantiles, terms and replicates split perfectly, so one thread's time is divided by the cores.
suppressMessages(library(quantreg))
options(warn = -1)
arguments <- commandArgs(trailingOnly = TRUE)
cores <- as.numeric(Sys.getenv("CORES"))
replicates <- 1000

doubles <- function(name) {
  path <- file.path(arguments[2], name)
  readBin(path, "double", file.size(path) / 8, endian = "little")
}
y <- doubles("y")
w <- doubles("w")
x <- matrix(doubles("x"), length(y))
taus <- as.numeric(arguments[-(1:2)])
large <- length(y) > 5000
method <- if (length(y) > 500000) "pfn" else if (large) "fn" else "br"

objective <- function(beta, tau, weights = 1) {
  r <- y - x %*% beta
  sum(weights * r * (tau - (r < 0)))
}

# The best of three runs, or one run if it is slow.
best_of_three <- function(work) {
  once <- function() {
    start <- Sys.time()
    work()
    as.numeric(Sys.time() - start, units = "secs")
  }
  first <- once()
  if (first > 3) first else min(first, once(), once())
}

report <- function(peer, seconds, answer, timed = "null") {
  cat(sprintf('{"peer": "%s", "seconds": %.6g, "answer": [%s], "timed": %s}\n',
              peer, seconds / cores, paste(sprintf("%.17g", answer), collapse = ", "), timed))
}

if (arguments[1] == "quantile_fit") {
  ways <- list(
    "quantreg pfnb" = function() rq.fit.pfnb(x, y, taus)$coefficients,
    "quantreg pfn" = function() sapply(taus, function(tau) rq.fit.pfn(x, y, tau)$coefficients)
  )
  for (name in names(ways)) {
    fits <- ways[[name]]()
    report(name, best_of_three(ways[[name]]),
           sapply(seq_along(taus), function(k) objective(fits[, k], taus[k])))
  }
} else if (arguments[1] == "quantile_sandwich") {
  work <- function() summary(rq(y ~ x - 1, taus, method = method), se = "nid")
  report("quantreg nid", best_of_three(work), objective(coef(work())[, 1], taus))
} else if (startsWith(arguments[1], "profile")) {
  family <- if (arguments[1] == "profile") binomial else poisson
  work <- function() suppressMessages(confint(glm(y ~ x - 1, family)))
  report("R confint", best_of_three(work), work()[, 1])
} else if (arguments[1] == "firth") {
  work <- function() logistf::logistf(y ~ x[, -1])
  report("logistf", best_of_three(work), work()$ci.lower)
} else {
  kept <- w > 0
  answer <- sapply(taus, function(tau) {
    objective(rq.wfit(x[kept, ], y[kept], tau, w[kept], method = method)$coefficients, tau, w)
  })
  if (large) {
    timed <- if (length(y) > 500000) 10 else 50
    fits <- lapply(taus, function(tau) rq.fit(x, y, tau, method = method)$coefficients)
    work <- function() Map(function(tau, fit) boot.rq.pwxy(x, y, tau, fit, R = timed), taus, fits)
    report("quantreg pwxy", best_of_three(work) * replicates / timed, answer, timed)
  } else {
    work <- function() lapply(taus, function(tau) boot.rq(x, y, tau, R = replicates, bsmethod = "wxy"))
    report("quantreg wxy", best_of_three(work), answer, replicates)
  }
}
