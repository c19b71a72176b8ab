<?php
// `php laravel.php`, in an application's folder: prints the routes that Laravel makes when its RouteServiceProvider boots,
// and those of a function `using` in `bootstrap/app.php`. Each condition that a routes file asks about holds.
error_reporting(E_ERROR);
require 'Illuminate/autoload.php';
require __DIR__ . '/autoload.php';
autoload(fn ($class) => str_ends_with($class, 'RouteServiceProvider') || str_contains($class, '\\Helpers\\'));

$app = new Illuminate\Foundation\Application(getcwd());
$app->instance('config', new class (['cache' => ['default' => 'array', 'stores' => ['array' => ['driver' => 'array']]]]) extends Illuminate\Config\Repository {
    public function get($key, $default = null)
    {
        return parent::get($key, $default) ?? (str_starts_with($key, 'cache.') ? null : true);
    }
});
$app->instance('env', 'production');
$app->instance('files', new Illuminate\Filesystem\Filesystem());
$app->instance('request', Illuminate\Http\Request::create('/'));
Illuminate\Support\Facades\Facade::setFacadeApplication($app);
class_alias(Illuminate\Support\Facades\Route::class, 'Route');
$app->register(Illuminate\Cache\CacheServiceProvider::class);

$file = glob('{app,app/*}/Providers/RouteServiceProvider.php', GLOB_BRACE)[0];
preg_match('/namespace (.*);/', file_get_contents($file), $namespace);
$app->register("$namespace[1]\\RouteServiceProvider");
$app->boot();
// Debian's Laravel is older than `withRouting`, so the function's body is run here.
if (preg_match('/using: .*?\{(.*?)\n        \}/s', file_get_contents('bootstrap/app.php'), $using)) {
    eval("use $namespace[1]\\RouteServiceProvider; $using[1]");
}
foreach ($app['router']->getRoutes() as $route) {
    printRoute($route->methods(), $route->uri());
}
