# Simulates study.csv and new.csv, and writes R's answers for them to expected.json.
# Run it in this folder: Rscript make.R
#
# longley.csv is NIST's public-domain Longley problem (Longley 1967).
suppressMessages({
  library(boot); library(jsonlite); library(logistf); library(quantreg); library(sandwich); library(splines)
})
set.seed(11)
n <- 180
d <- data.frame(x = round(rexp(n) + 0.2, 3), z = round(rnorm(n), 3), g = sample(c("a", "b", "c"), n, TRUE),
                h = sample(c("u", "v"), n, TRUE), site = rep(1:20, length.out = n), k = sample(0:3, n, TRUE),
                w = round(runif(n, 0.5, 3), 2))
d$y <- round(1 + d$x - d$z + (d$g == "b") + rnorm(20)[d$site] + rnorm(n) * (0.5 + d$x / 2), 4)
d$won <- rbinom(n, 1, plogis(-1 + 0.8 * d$x + 0.5 * d$z))
d$visits <- rpois(n, d$x * exp(0.5 + 0.3 * d$z))
d$tries <- sample(3:9, n, TRUE)
d$hits <- rbinom(n, d$tries, plogis(0.4 * d$z))
d$vip <- as.integer(d$won == 1 & seq_len(n) %% 9 == 0)
new <- data.frame(x = c(0.5, 1.5, 9), z = c(-1, 0.2, 0), g = c("a", "c", "b"))
write.csv(d, "study.csv", row.names = FALSE, quote = FALSE)
write.csv(new, "new.csv", row.names = FALSE, quote = FALSE)

tight <- glm.control(epsilon = 1e-14, maxit = 100)
fit <- function(formula, family, ...) {
  # A second fit, from the optimum, takes the weights behind vcov at the optimum too.
  first <- glm(formula, family, d, control = tight, ...)
  glm(formula, family, d, control = tight, start = coef(first), ...)
}
errors <- function(covariance) sqrt(diag(covariance))
linear <- lm(y ~ x + z, d)
models <- list(linear = linear, logistic = fit(won ~ x + z, binomial), poisson = fit(visits ~ z + offset(log(x)), poisson))
e <- list()

for (name in names(models)) {
  m <- models[[name]]
  key <- function(what) paste(name, what)
  e[[key("estimate")]] <- coef(m)
  e[[key("hessian")]] <- errors(vcov(m))
  e[[key("p")]] <- coef(summary(m))[, 4]
  e[[key("objective")]] <- if (name == "linear") deviance(m) else -as.numeric(logLik(m))
  for (type in c("HC0", "HC1", "HC2", "HC3")) {
    e[[key(type)]] <- errors(vcovHC(m, type))
    if (name == "linear" || type %in% c("HC0", "HC1")) e[[key(paste("cluster", type))]] <- errors(vcovCL(m, d$site, type))
  }
  e[[key("Newey-West")]] <- errors(NeweyWest(m, lag = 5, prewhite = FALSE, adjust = FALSE))
  e[[key("profile")]] <- t(if (name == "linear") confint(m) else confint(profile(m, del = 0.02, maxsteps = 300)))
}

weighted <- list(weights = lm(y ~ x + z, d, weights = w), `zero weights` = lm(y ~ x + z, d[d$k > 0, ], weights = k),
                 counts = lm(y ~ x + z, d[rep(1:n, d$k), ]))
for (name in names(weighted)) {
  e[[paste(name, "hessian")]] <- t(confint(weighted[[name]]))
  e[[paste(name, "HC3")]] <- errors(vcovHC(weighted[[name]]))
}
e$trials <- t(confint.default(fit(cbind(hits, tries - hits) ~ z, binomial)))
firth <- logistf(won ~ z + vip, d, control = logistf.control(xconv = 1e-10, gconv = 1e-10, maxit = 200),
                 plcontrol = logistpl.control(xconv = 1e-10, lconv = 1e-10, maxit = 500))
e$`firth estimate` <- coef(firth)
e$`firth profile` <- rbind(firth$ci.lower, firth$ci.upper)

taus <- c(0.25, 0.5, 0.8)
e$`quantile objective` <- rq(y ~ x + z, taus, d)$rho
e$`quantile sandwich` <- sapply(summary(rq(y ~ x + z, taus, d), se = "nid"), function(s) s$coefficients[, 2])

for (formula in c("y ~ log(x) * g + I(z^2)", "y ~ 0 + g + h + x", "y ~ (x + z + h)^2 - x:z", "y ~ g/x", "y ~ g * h",
                  "y ~ poly(x, 3) + ns(z, 4)", "y ~ scale(x) + sqrt(x):h + factor(k)", "log(x) ~ ns(z, 1) + I(z > 0)")) {
  e[[formula]] <- coef(lm(as.formula(formula), d))
}

curved <- lm(y ~ ns(x, 3) + poly(z, 2) + g, d)
e$`predict mean` <- t(predict(curved, new, interval = "confidence"))
e$`predict band` <- t(predict(curved, new, interval = "prediction")[, 2:3])
link <- predict(models$logistic, new, se.fit = TRUE)
e$`predict probability` <- plogis(sapply(1:3, function(i) link$fit[i] + c(0, -1, 1) * qnorm(0.975) * link$se.fit[i]))

# Average effects of x and of level b, differentiated by hand, with the delta method.
m <- fit(won ~ log(x) * g, binomial)
effects <- function(beta) {
  chance <- function(data) plogis(model.matrix(~ log(x) * g, data) %*% beta)
  at <- function(level) mean(chance(transform(d, g = factor(level, c("a", "b", "c")))))
  slope <- (beta[2] + beta[5] * (d$g == "b") + beta[6] * (d$g == "c")) / d$x
  c(mean(chance(d) * (1 - chance(d)) * slope), at("b") - at("a"))
}
jacobian <- sapply(1:6, function(j) (effects(coef(m) + 1e-5 * (1:6 == j)) - effects(coef(m) - 1e-5 * (1:6 == j))) / 2e-5)
e$marginal <- rbind(effects(coef(m)), errors(jacobian %*% vcov(m) %*% t(jacobian)))
b <- coef(linear)
gradient <- c(0, 1 / b[3], -b[2] / b[3]^2)
e$ratio <- c(b[2] / b[3], sqrt(gradient %*% vcov(linear) %*% gradient))
top <- which.max(abs(dfbeta(linear)[, "x"]))
e$influence <- c(top, hatvalues(linear)[top], -dfbeta(linear)[top, "x"])

# The mean of a skewed column, by classical resampling.
replicates <- boot(d$x, function(x, i) c(mean(x[i]), mean((x[i] - mean(x[i]))^2) / n), R = 200000)
intervals <- boot.ci(replicates, L = d$x - mean(d$x))
for (kind in c("normal", "basic", "student", "percent", "bca")) e[[paste("boot", kind)]] <- tail(c(intervals[[kind]]), 2)

# The largest relative error of lm on NIST's problems, against their certified values.
e$`longley certified` <- c(-3482258.63459582, 15.0618722713733, -0.358191792925910e-1, -2.02022980381683,
                           -1.03322686717357, -0.511041056535807e-1, 1829.15146461355)
worst <- function(m, certified) max(abs(coef(m) / certified - 1))
e$`longley error` <- worst(lm(TOTEMP ~ ., read.csv("longley.csv")), e$`longley certified`)
for (base in c(1, 10)) {
  x <- 0:20
  y <- sapply(x, function(x) sum(x^(0:5) * base^(5:0))) / base^5
  e[[paste("wampler error", base)]] <- worst(lm(y ~ poly(x, 5, raw = TRUE)), base^-(0:5))
}
writeLines(toJSON(lapply(e, as.numeric), digits = I(17), pretty = TRUE), "expected.json")
